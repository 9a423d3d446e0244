// The precision slider, with the number of suggestions and expected errors.

import { getJson } from "./api.js";
import { createLatestOnlyLoader } from "./async.js";
import { h, setChildren } from "./dom.js";
import { formatCount, formatExpectedErrors, formatPercent } from "./formatting.js";
import { bindKeys } from "./keys.js";
import { getPrecision, updateRoute } from "./route.js";
import { emitEvent, store, subscribeToEvents } from "./store.js";

const STEP_PERCENT = 5;

/** Return `{ element, loadOverview }`. `onoverview` gets each overview of the query `scope`. */
export function createPrecisionSlider(onoverview, scope, signal) {
  const valueLabel = h("b");
  const summary = h("p", { id: "effect" });
  const input = h("input", {
    id: "precision",
    type: "range",
    min: 50,
    max: 99,
    value: Math.round(getPrecision() * 100),
    "aria-describedby": "effect",
  });

  function renderOverview(overview) {
    const [suggestionText, errorText] = [
      formatCount(overview.n_suggested, "suggestion"),
      overview.n_suggested ? formatExpectedErrors(overview.expected_wrong) : "",
    ];
    setChildren(
      summary,
      h("span", {}, suggestionText),
      " ",
      h("span", { class: "muted" }, errorText),
      !store.status.n_tagged &&
        store.status.can_suggest &&
        h("span", { class: "muted" }, " A generic estimate, until you review some."),
    );
    input.setAttribute("aria-valuetext", `${input.value}%: ${summary.textContent}`);
    onoverview(overview);
    emitEvent("overview");
  }

  const fetchOverview = () => getJson("keywords", { ...scope, precision: input.value / 100 });
  const updateOverview = createLatestOnlyLoader(fetchOverview, renderOverview, signal);
  let latestUpdate;

  /** Fetch the overview, and return when it or a later one has been rendered. */
  async function loadOverview() {
    latestUpdate = updateOverview();
    for (let update; update !== latestUpdate; await update) update = latestUpdate;
  }

  function renderValue() {
    setChildren(valueLabel, formatPercent(input.value / 100));
    input.style.setProperty(
      "--filled",
      `${((input.value - input.min) / (input.max - input.min)) * 100}%`,
    );
  }

  function previewPrecision() {
    renderValue();
    loadOverview();
  }

  function commitPrecision() {
    updateRoute({ precision: input.value / 100 });
    emitEvent("precision");
  }

  function stepPrecision(key) {
    input.value =
      Math.round(input.value / STEP_PERCENT) * STEP_PERCENT +
      (key === "," ? -STEP_PERCENT : STEP_PERCENT);
    previewPrecision();
    commitPrecision();
  }

  input.addEventListener("input", previewPrecision);
  input.addEventListener("change", commitPrecision);
  const keys = [",", "."];
  bindKeys(
    [{ keys, keyLabels: keys, label: "Lower or raise the precision", run: stepPrecision }],
    signal,
  );
  // Release focus after a drag, so that the arrow keys move through the photos again.
  input.addEventListener("pointerup", () => input.closest("main").focus());
  subscribeToEvents("change", loadOverview, signal);
  renderValue();
  const label = h(
    "div",
    { class: "row" },
    h("label", { for: "precision" }, "Precision"),
    valueLabel,
  );
  return { element: h("div", { class: "slider" }, label, input, summary), loadOverview };
}
