// The Write page's form, and its link to the table of keywords.

import { buildApiUrl } from "../api.js";
import { createOption, h } from "../dom.js";
import { formatCount, formatPercent } from "../formatting.js";
import { getParameter, getPrecision } from "../route.js";
import { store } from "../store.js";
import { showToast } from "../toast.js";

const REPORT_TOAST_MS = 10000;

export function createExportLink(className = "") {
  const createLink = (label, query, attributes) =>
    h("a", { href: buildApiUrl("export", query), download: true, ...attributes }, label);

  function reportOmissions() {
    const count = store.status.n_unconfirmed;
    const text = `The table omits unconfirmed keywords. The files have ${formatCount(count, "such keyword")}.`;
    const link = createLink("Download with them", { unconfirmed: true }, { class: "button" });
    if (count) showToast([text, link], { durationMs: REPORT_TOAST_MS });
  }

  const attributes = { class: `button ${className}`, onclick: reportOmissions };
  return createLink("Download as a table", {}, attributes);
}

export function renderSettings(apps) {
  const app = getParameter("app") ?? apps.find(({ chosen }) => chosen)?.name;
  const { can_suggest, n_unscanned, kind } = store.status;
  const isDisabled = !can_suggest || n_unscanned > 0;
  const isSuggestions = getParameter("what") === "suggestions" && !isDisabled;
  return [
    h(
      "fieldset",
      { class: "apps" },
      h("legend", {}, "Which app should see the keywords?"),
      apps.map(({ name, title }) =>
        createOption("radio", { name: "app", value: name, checked: name === app }, title),
      ),
    ),
    h(
      "fieldset",
      {},
      h("legend", {}, "What to write"),
      createOption(
        "radio",
        { name: "what", value: "decisions", checked: !isSuggestions },
        "Your decisions",
        "Accepted keywords are added, and rejected ones removed.",
      ),
      createOption(
        "radio",
        { name: "what", value: "suggestions", checked: isSuggestions, disabled: isDisabled },
        `All other suggestions at ${formatPercent(getPrecision())} precision`,
        "They are marked as unconfirmed, and tagkin does not learn from them.",
      ),
      kind !== "immich" &&
        createOption(
          "checkbox",
          { name: "embed", checked: Boolean(getParameter("embed")) },
          "Embed in the photo files",
          "For JPEG, PNG, TIFF and DNG, whose sidecars Lightroom ignores. Pixels stay as they are.",
        ),
    ),
  ];
}
