// The Write page: preview and apply changes to the files, and undo past writes.

import { getJson, postJson } from "../api.js";
import { createLatestOnlyLoader } from "../async.js";
import { renderChangeReport } from "../change-report.js";
import { createButton, createNotice, createToolbar, h, setChildren } from "../dom.js";
import { formatCount, formatDateTime } from "../formatting.js";
import { createLiveView } from "../live-view.js";
import { createProgressNotice } from "../progress.js";
import { getParameter, getPrecision, updateRoute } from "../route.js";
import { pollStatusDuring, refreshStatus, store, subscribeToEvents } from "../store.js";
import { showToast } from "../toast.js";
import { createExportLink, renderSettings } from "./write-settings.js";

const OUTCOME_TOAST_MS = 12000;

const formatFileCount = ({ n_files }) => formatCount(n_files, "file");

const formatOutcome = (outcome) =>
  `${outcome.is_undo ? "Restored" : "Wrote"} ${formatFileCount(outcome)}`;

function renderPastWrites(applies, apps, previewUndo) {
  const renderItem = (apply) => {
    const app = apps.find(({ name }) => name === apply.app)?.title ?? apply.app;
    const details = h("small", { class: "muted" }, `${formatFileCount(apply)} for ${app}`);
    const undoButton = createButton("Undo…", () => previewUndo(apply.run));
    return h("li", {}, h("span", {}, formatDateTime(apply.applied_at), details), undoButton);
  };
  const list = h(
    "ul",
    { class: "past-writes", "aria-label": "Past writes" },
    applies.map(renderItem),
  );
  return (
    applies.length > 0 && h("section", { class: "card stack" }, h("h3", {}, "Past writes"), list)
  );
}

function createWritePage(apps, signal) {
  const [outcomePane, historyPane] = [h("div"), h("div")];
  const form = h("form", { class: "card stack", onchange: applySettings }, renderSettings(apps));
  let previewRevision = null;

  function applySettings() {
    const { app, what, embed } = Object.fromEntries(new FormData(form));
    updateRoute({ app, what, embed, undo: null });
    preview.reload();
  }

  function previewUndo(run) {
    updateRoute({ undo: run });
    preview.reload();
  }

  async function writePlan({ plan, is_undo }) {
    // The page is inert during a write, so that a new preview cannot replace its progress.
    element.inert = true;
    setChildren(
      preview.element,
      createProgressNotice(is_undo ? "Restoring" : "Writing", "", signal),
    );
    try {
      const outcome = await pollStatusDuring(postJson(`plans/${plan}/write`));
      const skippedText = outcome.n_skipped ? `, and skipped ${outcome.n_skipped}` : "";
      const report = `${formatOutcome(outcome)}${skippedText}. Write has the details.`;
      if (signal.aborted) showToast(report, { durationMs: OUTCOME_TOAST_MS });
    } finally {
      element.inert = false;
      refreshStatus();
      if (!signal.aborted) await updateHistory().then(() => previewUndo(null));
    }
  }

  function fetchPlan(childSignal) {
    previewRevision = store.status.revision;
    const { app, what, embed } = Object.fromEntries(new FormData(form));
    const run = getParameter("undo");
    if (run) return postJson("plans/undo", {}, { query: { run }, signal: childSignal });
    const precision = what === "suggestions" ? getPrecision() : null;
    return (
      app && postJson("plans", { app, embed: Boolean(embed), precision }, { signal: childSignal })
    );
  }

  function renderPlan(plan) {
    if (!plan) return createNotice("Choose your photo app", "A preview of the changes follows.");
    const [verb, title] = plan.is_undo ? ["Restore", "Preview of undo"] : ["Write", "Preview"];
    const otherButton = createButton(plan.is_undo ? "Cancel" : "Check again", () =>
      previewUndo(null),
    );
    if (!plan.n_files)
      return renderChangeReport(`Nothing to ${verb.toLowerCase()}`, plan, otherButton);
    const label = `${verb} ${formatFileCount(plan)}`;
    const writeButton = createButton(label, () => writePlan(plan), { class: "primary" });
    const heading = `${title}: ${formatFileCount(plan)} will change`;
    return renderChangeReport(heading, plan, writeButton, otherButton);
  }

  function renderHistory([outcome, applies]) {
    const key = JSON.stringify([outcome, applies]);
    if (historyPane.renderedKey === key) return;
    historyPane.renderedKey = key;
    const undoButton =
      applies.some(({ run }) => run === outcome?.run) &&
      createButton("Undo this write…", () => previewUndo(outcome.run));
    setChildren(
      outcomePane,
      outcome && renderChangeReport(formatOutcome(outcome), outcome, undoButton),
    );
    setChildren(historyPane, renderPastWrites(applies, apps, previewUndo));
  }

  // The list of writes waits for a running write, so the outcome is fetched after it.
  const fetchHistory = () =>
    getJson("applies").then(async (list) => [await getJson("outcome"), list]);
  const updateHistory = createLatestOnlyLoader(fetchHistory, renderHistory, signal);
  const preview = createLiveView(
    { title: "Comparing with the files", load: fetchPlan, render: renderPlan, reloadEvents: "" },
    signal,
  );
  function updateIfOutdated() {
    if (element.inert || store.status.revision === previewRevision) return;
    updateHistory();
    preview.reload();
  }
  subscribeToEvents("status", updateIfOutdated, signal);
  updateHistory();
  const element = h(
    "div",
    { class: "write-page" },
    h("div", { class: "stack" }, form, historyPane),
    h("div", { class: "stack" }, outcomePane, preview.element),
  );
  return element;
}

export function showWrite(signal) {
  if (!store.status.can_write) {
    const text =
      "tagkin does not change this kind of source. The table has every photo's keywords, with " +
      "your decisions. A CSV or XLSX source comes back as a copy, with only its keywords changed.";
    return createNotice("Export your keywords", text, createExportLink("primary"));
  }
  const body = h("div", { class: "scroll" });
  getJson("apps").then(
    (apps) => signal.aborted || setChildren(body, createWritePage(apps, signal)),
  );
  const text = "Nothing changes before you have seen the preview, and every write can be undone.";
  return [createToolbar("Write keywords", text, createExportLink()), body];
}
