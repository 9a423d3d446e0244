// A transient message in an ARIA live region.

import { h, setChildren } from "./dom.js";

const element = document.getElementById("toast");
let hideTimer;

/** Show `content`, which is text or nodes. Null hides the current message. */
export function showToast(content, { isError = false, durationMs = isError ? 12000 : 3500 } = {}) {
  // A modal dialog makes the rest of the page inert, so the toast must be inside it.
  const container = document.querySelector("dialog[open]") ?? document.body;
  if (element.parentNode !== container) container.append(element);
  setChildren(element, content && h("div", { class: isError ? "error" : null }, content));
  clearTimeout(hideTimer);
  hideTimer = setTimeout(() => setChildren(element), durationMs);
}
