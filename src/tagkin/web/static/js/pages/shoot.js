// One shoot: keywords for selected photos, a few questions, and the suggestions that follow.

import { getJson } from "../api.js";
import { createLatestOnlyLoader, createSignalFactory } from "../async.js";
import { waitForDecisions } from "../decisions.js";
import { createLinkButton, createNotice, createOption, h, setChildren } from "../dom.js";
import { formatDateRange, formatNumber } from "../formatting.js";
import { createKeywordReview } from "../keyword-review.js";
import { createKeywordingGrid, restoreKeywordingListing } from "../keywording-grid.js";
import { Listing } from "../listing.js";
import { createLiveView } from "../live-view.js";
import { createProgressNotice } from "../progress.js";
import { buildRouteHash, getParameter } from "../route.js";
import { createSegments } from "../segments.js";
import { subscribeToEvents, waitForStatus } from "../store.js";
import { createViewer } from "../viewer.js";

const TAB_TITLES = {
  photos: "1. Photos",
  questions: "2. Questions",
  suggestions: "3. Suggestions",
};
const TAB_ADVICE = {
  photos: "Select all photos, or a range with Shift+click, and type the keywords that they share.",
  questions: "These few photos say most about the others. Give each all its keywords.",
  suggestions: "Strike out the wrong photos, and accept the rest.",
};

function buildShootHash({ shoot, stacked }, tab) {
  return buildRouteHash("shoots", { shoot, tab, ...(stacked ? {} : { unstacked: 1 }) });
}

function createPhotosTab({ shoot, stacked }, signal) {
  const load = async (_signal, reload) =>
    restoreKeywordingListing(await getJson(`shoots/${shoot}/photos`, { stacked }), reload);
  const options = { label: "Photos of this shoot", detailed: true };
  const render = (listing, childSignal) =>
    createKeywordingGrid(listing, options, view.reload, childSignal);
  const view = createLiveView({ title: "Opening the shoot", load, render }, signal);
  return view.element;
}

function createQuestionsTab(scope, signal) {
  const suggestionsHash = buildShootHash(scope, "suggestions");
  const createChildSignal = createSignalFactory(signal);

  async function showSuggestionsWhenLearned() {
    const childSignal = createChildSignal();
    const skipLink = createLinkButton("Go on without waiting", suggestionsHash);
    const notice = createProgressNotice("Learning from your answers", "", childSignal, skipLink);
    setChildren(view.element, notice);
    await waitForDecisions();
    await waitForStatus((status) => !status.learning);
    if (!childSignal.aborted) location.hash = suggestionsHash;
  }

  function render(listing, viewSignal) {
    const viewerSignal = AbortSignal.any([viewSignal, createChildSignal()]);
    if (listing.size)
      return createViewer(
        listing,
        { onend: showSuggestionsWhenLearned, complete: true },
        viewerSignal,
      );
    const link = createLinkButton("Review the suggestions", suggestionsHash, "primary");
    return createNotice("Nothing to ask", "Every photo of this shoot is fully tagged.", link);
  }

  const { shoot, stacked } = scope;
  const load = async (_signal, reload) =>
    Listing.restore(await getJson(`shoots/${shoot}/questions`, { stacked }), reload);
  const view = createLiveView({ title: "Choosing photos", load, render }, signal);
  return view.element;
}

export function showShoot(signal) {
  const scope = { shoot: getParameter("shoot"), stacked: !getParameter("unstacked") };
  const tab = Object.hasOwn(TAB_TITLES, getParameter("tab")) ? getParameter("tab") : "photos";
  const title = h("div", { class: "row shoot-title" });

  function renderTitle(shoots) {
    const shoot = shoots.find((item) => item.shoot === scope.shoot);
    if (!shoot) return location.replace(buildRouteHash("shoots"));
    const { name, directory, start, end, n_photos, n_tagged } = shoot;
    const counts = `${formatNumber(n_tagged)} of ${formatNumber(n_photos)} tagged`;
    setChildren(
      title,
      h("h2", { title: directory }, name),
      h(
        "span",
        { class: "muted" },
        [formatDateRange(start, end), counts].filter(Boolean).join(" · "),
      ),
    );
  }

  const updateTitle = createLatestOnlyLoader(() => getJson("shoots"), renderTitle, signal);
  subscribeToEvents("change", updateTitle, signal);
  updateTitle();
  const onchange = () =>
    (location.hash = buildShootHash({ ...scope, stacked: !scope.stacked }, tab));
  const toolbar = h(
    "header",
    { class: "toolbar" },
    h("div", { class: "heading" }, title, h("p", { class: "muted" }, TAB_ADVICE[tab])),
    createOption("checkbox", { checked: scope.stacked, onchange }, "Stack bursts and copies"),
    createSegments(TAB_TITLES, tab, (name) => (location.hash = buildShootHash(scope, name))),
  );
  const tabs = {
    photos: createPhotosTab,
    questions: createQuestionsTab,
    suggestions: createKeywordReview,
  };
  return [toolbar, tabs[tab](scope, signal)];
}
