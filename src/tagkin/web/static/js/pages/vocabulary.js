// The page Keywords: the keyword hierarchy, with rename, merge, move and exclusion from learning.

import { getJson } from "../api.js";
import { createLatestOnlyLoader } from "../async.js";
import { setExcluded, waitForDecisions } from "../decisions.js";
import { createButton, createToolbar, h, renderWithFocusRestored, setChildren } from "../dom.js";
import { formatCount, formatNumber, getLeaf } from "../formatting.js";
import { bindKeys } from "../keys.js";
import { EDITS, openEditDialog } from "../keyword-edit.js";
import { fetchMatches } from "../keyword-field.js";
import { buildRouteHash, getParameter, updateRoute } from "../route.js";
import { subscribeToEvents } from "../store.js";

const MAX_VISIBLE_COUNT = 500;
const INDENT_PX = 20;

function renderRow({ keyword, n_photos, is_excluded, reason }, isTree) {
  const href = buildRouteHash("search", { query: keyword });
  const name = h("a", { href, title: keyword }, isTree ? getLeaf(keyword) : keyword);
  if (isTree) name.style.marginLeft = `${(keyword.split("|").length - 1) * INDENT_PX}px`;
  const createAction = (verb, onclick) =>
    createButton(verb, onclick, {
      class: "plain",
      "aria-label": `${verb} ${keyword}`,
      "data-id": `${verb} ${keyword}`,
    });
  // After an exclusion is lifted, its reason remains until the refit.
  const otherReason = reason && !reason.startsWith("excluded from") && `Not learned: ${reason}`;
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    h("td", { class: "count" }, n_photos > 0 && formatNumber(n_photos)),
    h("td", { class: "muted" }, is_excluded ? "Excluded from learning" : otherReason),
    h(
      "td",
      {},
      Object.keys(EDITS).map((verb) => createAction(verb, () => openEditDialog(verb, keyword))),
      createAction(is_excluded ? "Include" : "Exclude", () => setExcluded(keyword, !is_excluded)),
    ),
  );
}

export function showVocabulary(signal) {
  const [body, footer] = [h("tbody"), h("p", { class: "muted" })];
  let renderedKey = null;

  async function fetchRows() {
    const text = filter.value.trim();
    updateRoute({ find: text });
    await waitForDecisions();
    const [entries, matches] = await Promise.all([
      getJson("vocabulary"),
      text && fetchMatches(text),
    ]);
    const entryByKeyword = new Map(entries.map((entry) => [entry.keyword, entry]));
    return text ? matches.map((keyword) => entryByKeyword.get(keyword)).filter(Boolean) : entries;
  }

  function renderRows(entries) {
    if (renderedKey === JSON.stringify(entries)) return;
    renderedKey = JSON.stringify(entries);
    const rows = entries
      .slice(0, MAX_VISIBLE_COUNT)
      .map((entry) => renderRow(entry, !filter.value));
    renderWithFocusRestored(body, () => setChildren(body, rows));
    const hiddenCount = entries.length - rows.length;
    setChildren(
      footer,
      hiddenCount > 0 && `Type to find ${formatCount(hiddenCount, "more keyword")}.`,
      !entries.length && "No keywords.",
    );
  }

  const updateRows = createLatestOnlyLoader(fetchRows, renderRows, signal);
  const filter = h("input", {
    type: "search",
    value: getParameter("find"),
    placeholder: "Find…",
    "aria-label": "Find a keyword",
    oninput: updateRows,
    onkeydown: ({ key }) => key === "Escape" && filter.closest("main").focus(),
  });
  bindKeys(
    [{ keys: ["/"], label: "Find a keyword", hint: "Find", run: () => filter.focus() }],
    signal,
  );
  subscribeToEvents("change", updateRows, signal);
  updateRows();
  const advice = "Edits reach the files under Write. An excluded keyword stays on its photos.";
  const table = h("table", { class: "vocabulary", "aria-label": "Keywords in use" }, body);
  return [
    createToolbar("Keywords", advice, filter),
    h("div", { class: "scroll" }, h("div", { class: "column" }, table, footer)),
  ];
}
