// Progress indicators for slow requests.

import { createNotice, h, setChildren } from "./dom.js";
import { formatNumber } from "./formatting.js";
import { store, subscribeToEvents } from "./store.js";

export function formatProgress({ task, done, total }) {
  return total ? `${task}: ${formatNumber(done)} of ${formatNumber(total)}` : `${task}…`;
}

export function createProgressNotice(title, text, signal, ...actions) {
  const progressBar = h("progress", { "aria-label": title });
  const progressLabel = h("p", { class: "muted" });

  function updateProgress() {
    const progress = store.status?.progress;
    setChildren(progressLabel, progress ? formatProgress(progress) : "\u00a0");
    if (progress?.total) progressBar.value = progress.done / progress.total;
    else progressBar.removeAttribute("value");
  }

  subscribeToEvents("status", updateProgress, signal);
  updateProgress();
  const notice = createNotice(title, text, progressBar, progressLabel, actions);
  notice.classList.add("delayed");
  return notice;
}
