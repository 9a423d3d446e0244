// A grid under a bar that gives keywords to the selected photos. With no photo selected, a keyword
// becomes the one that the grid decides on.

import { postJson } from "./api.js";
import { createDecisionGrid } from "./decision-grid.js";
import { sendDecisions } from "./decisions.js";
import { createButton, createIconButton, h, setChildren } from "./dom.js";
import { createKeywordLabel, formatCount, formatNumber } from "./formatting.js";
import { bindKeys } from "./keys.js";
import { createKeywordField } from "./keyword-field.js";
import { Listing } from "./listing.js";
import { getParameter, updateRoute } from "./route.js";
import { showToast } from "./toast.js";

const MAX_CHIP_COUNT = 30;

/** Return a listing of `page`, with the URL's keyword to decide on, if it has one. */
export async function restoreKeywordingListing(page, onexpired) {
  const keyword = page.size > 0 && getParameter("give");
  const request = keyword ? postJson(`listings/${page.listing}/keyword`, { keyword }) : page;
  return Listing.restore(await request, onexpired);
}

function renderKeywordChips(tiles, removeKeyword) {
  const groups = Map.groupBy(
    tiles.flatMap((tile) => tile.keywords),
    (keyword) => keyword,
  );
  return [...groups]
    .sort(([, first], [, second]) => second.length - first.length)
    .slice(0, MAX_CHIP_COUNT)
    .map(([keyword, { length }]) =>
      h(
        "li",
        { class: length < tiles.length ? "chip unconfirmed" : "chip" },
        createKeywordLabel(keyword),
        length < tiles.length && h("span", { class: "count" }, formatNumber(length)),
        createIconButton("reject", `Remove ${keyword}`, () => removeKeyword(keyword)),
      ),
    );
}

/** `reload` must call `restoreKeywordingListing` and this function again. */
export function createKeywordingGrid(listing, options, reload, signal) {
  const [statusLabel, chipList] = [h("span", { class: "row" }), h("ul", { class: "chips line" })];
  const grid = createDecisionGrid(
    listing,
    { ...options, marksTagged: true, onrender: renderBar },
    signal,
  );
  const getSelectedTiles = () => [...grid.selection].map((index) => listing.getTile(index));
  let renderedKey = null;

  function setGridKeyword(keyword) {
    updateRoute({ give: keyword }, { push: true });
    reload();
  }

  async function decideOnSelection(keywords, accepted) {
    const indices = [...grid.selection];
    const unloaded = indices.filter((index) => !listing.getTile(index));
    if (unloaded.length) await Promise.all(unloaded.map((at) => listing.loadRange(at, at + 1)));
    const tiles = indices
      .map((index) => listing.getTile(index))
      .filter((tile) => accepted || tile.keywords.includes(keywords[0]));
    // Tiles outside the viewport are not refreshed, so the listing's revision applies to all.
    const subjects = tiles.map((tile) => ({ ...tile, revision: listing.revision }));
    sendDecisions(subjects, keywords, accepted);
  }

  function giveKeywords(keywords) {
    if (grid.selection.size) decideOnSelection(keywords, true);
    else if (keywords.length === 1) setGridKeyword(keywords[0]);
    else showToast("Select photos first, to give them several keywords.", { isError: true });
  }

  function renderBar() {
    const { keyword } = listing.getTile(0);
    const tiles = getSelectedTiles().filter(Boolean);
    const key = JSON.stringify([keyword, grid.selection.size, tiles.map((tile) => tile.keywords)]);
    if (key === renderedKey) return;
    renderedKey = key;
    const { selectAll, selectNone } = grid.gestures;
    const stopButton = createIconButton("reject", "Stop deciding on it", () =>
      setGridKeyword(null),
    );
    const selectionControls = grid.selection.size
      ? [`${formatCount(grid.selection.size, "photo")} selected`, createButton("None", selectNone)]
      : createButton("Select all", selectAll);
    setChildren(
      statusLabel,
      keyword
        ? [
            h("span", {}, "Deciding on ", h("b", {}, createKeywordLabel(keyword))),
            getParameter("give") && stopButton,
          ]
        : selectionControls,
    );
    setChildren(
      chipList,
      renderKeywordChips(tiles, (name) => decideOnSelection([name], false)),
    );
    for (const index of grid.selection) listing.loadRange(index, index + 1);
  }

  const field = createKeywordField("Keyword to give", giveKeywords, signal);
  signal.addEventListener("abort", () => grid.selection.size && field.commitText());
  const run = () => field.input.focus();
  bindKeys([{ keys: ["k"], label: "Type keywords to give", hint: "Keyword to give", run }], signal);
  renderBar();
  const bar = h("div", { class: "summary-bar" }, field.element, statusLabel, chipList);
  return [bar, grid.element];
}
