// Content that is fetched with a progress indicator, and again when the library's files change.

import { createSignalFactory } from "./async.js";
import { waitForDecisions } from "./decisions.js";
import { createButton, createNotice, h, setChildren } from "./dom.js";
import { adaptCliMessage } from "./formatting.js";
import { createProgressNotice } from "./progress.js";
import { pollStatusDuring, subscribeToEvents, waitForStatus } from "./store.js";

/** Return a bar that offers `reload` once the server has replaced an outdated result. */
function createUpdateBar(reload) {
  const text = "This page has your latest changes, but tagkin is still learning from them…";
  const bar = h("div", { class: "update-bar", role: "status" }, text);
  waitForStatus((status) => !status.updating).then(() =>
    setChildren(bar, "Newer results are ready.", createButton("Update", reload)),
  );
  return bar;
}

/**
 * Return `{ element, reload }`. `load(signal, reload)` returns a promise for the data, and
 * `render(data, signal)` the content. Their `signal` aborts at the next reload. If the data
 * `is_outdated`, a bar calls `onupdate` and reloads on request.
 */
export function createLiveView({ title, load, render, onupdate, reloadEvents = "source" }, signal) {
  const element = h("div", { class: "fill" });
  const createChildSignal = createSignalFactory(signal);

  async function reload() {
    const childSignal = createChildSignal();
    if (childSignal.aborted) return;
    const progressController = new AbortController();
    setChildren(element, createProgressNotice(title, "", progressController.signal));
    const reloadIfCurrent = () => childSignal.aborted || reload();
    const request = waitForDecisions().then(() => load(childSignal, reloadIfCurrent));
    const result = await pollStatusDuring(request).catch((error) => error);
    progressController.abort();
    if (childSignal.aborted) return;
    if (result instanceof Error) {
      const retryButton = createButton("Try again", reload);
      const notice = createNotice(
        "The request failed",
        adaptCliMessage(result.message),
        retryButton,
      );
      subscribeToEvents("learned", reload, childSignal);
      return setChildren(element, h("div", { class: "fill", role: "alert" }, notice));
    }
    const showUpdate = () => {
      onupdate?.();
      reload();
    };
    const updateBar = result?.is_outdated && createUpdateBar(showUpdate);
    setChildren(element, render(result, childSignal), updateBar);
    if (!document.activeElement.matches("input, select"))
      element.querySelector(".cells, .viewer")?.focus({ preventScroll: true });
  }

  subscribeToEvents(reloadEvents, reload, signal);
  reload();
  return { element, reload };
}
