// The dialog with the library's counts and notes, and the search for changed files.

import { postJson } from "./api.js";
import { openDialog } from "./dialog.js";
import { createButton, h } from "./dom.js";
import { adaptCliMessage, formatCount, formatNumber } from "./formatting.js";
import { store, waitForStatus } from "./store.js";
import { showToast } from "./toast.js";

const REPORT_TOAST_MS = 10000;

export async function rescanSource() {
  const { generation } = store.status.source_change;
  await postJson("rescan");
  showToast("Looking for changed files…");
  const { source_change, n_skipped, error } = await waitForStatus(
    (status) => status.source_change.generation > generation || !status.learning,
  );
  const { n_added, n_removed, n_changed } = source_change;
  const counts = Object.entries({ added: n_added, removed: n_removed, changed: n_changed })
    .filter(([, count]) => count)
    .map(([verb, count]) => `${formatCount(count, "photo")} ${verb}`);
  const skippedText = n_skipped ? ` ${formatCount(n_skipped, "file")} skipped.` : "";
  const report = `${counts.join(", ") || "No photo has changed"}.${skippedText}`;
  showToast(error ? null : report, { durationMs: REPORT_TOAST_MS });
}

export function showLibraryDialog() {
  const { source, n_photos, n_tagged, n_keywords, notes } = store.status;
  const summary =
    `${formatCount(n_photos, "photo")}, ${formatNumber(n_tagged)} with keywords to learn from. ` +
    `${formatCount(n_keywords, "keyword")}.`;
  const rescanAndClose = (event) => {
    event.target.closest("dialog").close();
    rescanSource();
  };
  const noteItems = notes.map((note) => h("li", {}, adaptCliMessage(note)));
  openDialog("Library", "library", () =>
    h(
      "div",
      { class: "stack" },
      h("p", {}, h("code", {}, source)),
      h("p", {}, summary),
      notes.length > 0 && h("ul", { class: "notes" }, noteItems),
      h("p", {}, createButton("Look for changed files", rescanAndClose)),
    ),
  );
}
