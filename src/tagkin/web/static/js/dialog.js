// A modal dialog, whose `signal` aborts when it closes. It closes when `parentSignal` aborts.

import { createIconButton, h } from "./dom.js";
import { bindKeys } from "./keys.js";

export function openDialog(title, className, renderContent, parentSignal) {
  const controller = new AbortController();
  const dialog = h("dialog", { class: className, "aria-label": title, tabindex: -1 });
  bindKeys([], controller.signal, { modal: true });
  const closeButton = createIconButton("reject", "Close", () => dialog.close());
  dialog.append(h("header", {}, h("h2", {}, title), closeButton), renderContent(controller.signal));
  dialog.addEventListener("close", () => {
    controller.abort();
    const toastElement = dialog.querySelector("#toast");
    if (toastElement) document.body.append(toastElement);
    dialog.remove();
  });
  window.addEventListener("hashchange", () => dialog.close(), { signal: controller.signal });
  parentSignal?.addEventListener("abort", () => dialog.close(), { signal: controller.signal });
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector(".viewer, input") ?? dialog).focus();
  return controller.signal;
}
