// The photos suggested for one keyword after another, in the library or in one shoot.

import { getJson } from "./api.js";
import { createLatestOnlyLoader } from "./async.js";
import { createDecisionGrid } from "./decision-grid.js";
import { decideDownTo } from "./decisions.js";
import { createButton, createLinkButton, createNotice, h, setChildren } from "./dom.js";
import { guardAdvance } from "./double-click.js";
import {
  createKeywordLabel,
  formatCount,
  formatExpectedErrors,
  formatNumber,
} from "./formatting.js";
import { bindKeys } from "./keys.js";
import { KeywordList } from "./keyword-list.js";
import { Listing } from "./listing.js";
import { createLiveView } from "./live-view.js";
import { buildRouteHash, getParameter, getPrecision, NO_POSITION, updateRoute } from "./route.js";
import { createSegments } from "./segments.js";
import { createPrecisionSlider } from "./slider.js";
import { store, subscribeToEvents } from "./store.js";

const VERDICT_TITLES = { "": "To review", rejected: "Rejected", accepted: "Accepted" };

function createEmptyNotice() {
  return createNotice(
    "No suggestions at this precision",
    "Lower the precision to see less certain ones, or keyword a few more photos.",
    h(
      "div",
      { class: "row" },
      createLinkButton("Shoots", buildRouteHash("shoots")),
      createLinkButton("Teach me", buildRouteHash("teach")),
      store.status.n_unwritten > 0 &&
        createLinkButton("Write your keywords", buildRouteHash("write"), "primary"),
    ),
  );
}

function formatSummary(entry, { n_undecided, expected_wrong }) {
  if (entry?.withheld && !n_undecided)
    return "Withheld: tagkin gets this keyword wrong on shoots that it has not seen.";
  return [
    `${formatNumber(n_undecided)} to review`,
    expected_wrong > 0 && formatExpectedErrors(expected_wrong),
    entry?.n_photos > 0 && `learned from ${formatCount(entry.n_photos, "photo")}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function createGrid(listing, keyword, signal) {
  const hiddenCount = listing.size - listing.visibleCount;
  const showAllPhotos = ({ target }) => {
    listing.visibleCount = listing.size;
    updateRoute({ all: 1 });
    target.remove();
    grid.updateLayout();
    grid.moveTo(listing.sureCount);
  };
  const footer = h(
    "div",
    { class: "row more" },
    hiddenCount > 0 &&
      createButton(`Show ${formatCount(hiddenCount, "less certain photo")}`, showAllPhotos),
    createLinkButton("Search for more", buildRouteHash("search", { query: keyword })),
  );
  const label = `Photos suggested for ${keyword}`;
  const grid = createDecisionGrid(listing, { label, footer }, signal);
  return grid.element;
}

/** `scope` is empty for the whole library, or else `{ shoot, stacked }`. */
export function createKeywordReview(scope, signal) {
  const list = new KeywordList(openKeyword, signal);
  const slider = createPrecisionSlider((overview) => list.updateEntries(overview), scope, signal);

  function openKeyword(keyword) {
    document.getElementById("page").focus();
    updateRoute({ ...NO_POSITION, keyword, verdict: null }, { push: true });
    view.reload();
  }

  const openNextKeyword = (direction = 1) =>
    openKeyword(list.findNextKeyword(direction) ?? getParameter("keyword"));

  async function loadListing(_signal, reload) {
    await slider.loadOverview();
    const [requested, verdict] = [getParameter("keyword"), getParameter("verdict")];
    const keyword = list.findKeyword(requested) ?? list.findFirstKeyword();
    if (!keyword) return {};
    const query = { ...scope, keyword, precision: getPrecision() };
    const page = await (verdict
      ? getJson("decided", { ...query, verdict })
      : getJson("grid", query));
    return { keyword, verdict, listing: await Listing.restore(page, reload) };
  }

  function createActions(listing, summaryLabel, keyword, childSignal) {
    const acceptRemaining = guardAdvance(async () => {
      if (!listing.sureCount) return;
      const step = await decideDownTo(listing, listing.sureCount - 1, true);
      if (step && !childSignal.aborted) openKeyword(list.findNextKeyword(1));
    });
    const acceptButton = createButton("Accept the rest", acceptRemaining, {
      class: "primary",
      hidden: !listing.sureCount,
      title: "Accept the photos that are not struck out, except the less certain ones",
    });
    const updateButton = createButton(
      "Update the grid",
      () => {
        list.resetOrder();
        openKeyword(keyword);
      },
      {
        hidden: true,
      },
    );
    // The counts come from the listing, which keeps its photos when the model changes.
    const renderCounts = (counts) => {
      if (!counts) return;
      setChildren(summaryLabel, formatSummary(list.getEntry(keyword), counts));
      list.selectKeyword(keyword, counts.n_undecided);
    };
    const updateCounts = createLatestOnlyLoader(
      () => listing.fetchCounts(),
      renderCounts,
      childSignal,
    );
    subscribeToEvents("change", updateCounts, childSignal);
    subscribeToEvents("learned", () => (updateButton.hidden = false), childSignal);
    updateCounts();
    const label = "Accept the rest, and go to the next keyword";
    bindKeys(
      [{ keys: ["Shift+Enter"], label, hint: "Accept the rest", run: acceptRemaining }],
      childSignal,
    );
    return [updateButton, createButton("Skip", () => openNextKeyword()), acceptButton];
  }

  function renderListing({ keyword, verdict, listing }, childSignal) {
    updateRoute({ keyword });
    list.selectKeyword(keyword, null);
    if (!listing?.size) subscribeToEvents("learned", view.reload, childSignal);
    // A step from before the listing was opened has photos that the listing lacks.
    const reloadIfOlder = (step) => !(step.number > listing?.initialRevision) && view.reload();
    subscribeToEvents("reverted", reloadIfOlder, childSignal);
    if (!keyword) {
      subscribeToEvents("overview", () => list.findFirstKeyword() && view.reload(), childSignal);
      return createEmptyNotice();
    }
    const summaryLabel = h("p", { class: "muted" }, formatCount(listing.size, "photo"));
    const selectVerdict = (name) => {
      updateRoute({ ...NO_POSITION, verdict: name }, { push: true });
      view.reload();
    };
    const toolbar = h(
      "header",
      { class: "toolbar" },
      h("div", { class: "heading" }, h("h1", {}, createKeywordLabel(keyword)), summaryLabel),
      createSegments(VERDICT_TITLES, verdict ?? "", selectVerdict),
      !verdict && createActions(listing, summaryLabel, keyword, childSignal),
    );
    return [toolbar, createGrid(listing, keyword, childSignal)];
  }

  subscribeToEvents("precision", () => list.resetOrder(), signal);
  const view = createLiveView(
    {
      title: "Finding photos",
      load: loadListing,
      render: renderListing,
      reloadEvents: "source precision",
    },
    signal,
  );
  bindKeys(
    [
      { keys: ["n"], label: "Next keyword", hint: "Next keyword", run: () => openNextKeyword() },
      { keys: ["b"], label: "Back to the previous keyword", run: () => openNextKeyword(-1) },
      { keys: ["/"], label: "Find a keyword", run: () => list.filter.focus() },
    ],
    signal,
  );
  const sidebar = h("aside", { class: "sidebar" }, slider.element, list.element);
  return h("div", { class: "split" }, sidebar, view.element);
}
