// The search page: photos that match a query or a photo, and assigning keywords to them.

import { getJson } from "../api.js";
import { createNotice, h } from "../dom.js";
import { createKeywordLabel, formatCount, formatNumber } from "../formatting.js";
import { bindKeys } from "../keys.js";
import { createKeywordingGrid, restoreKeywordingListing } from "../keywording-grid.js";
import { createLiveView } from "../live-view.js";
import { buildRouteHash, getParameter } from "../route.js";

const ADVICE =
  "Tagged photos come first, then untagged photos that look similar. To exclude something, " +
  "write “without” or a minus sign before it.";

function renderSummary({ page, n_tagged, hint, related }) {
  const taggedText = n_tagged > 0 ? `, ${formatNumber(n_tagged)} tagged` : "";
  const renderLink = (query) =>
    h("a", { class: "chip", href: buildRouteHash("search", { query }) }, createKeywordLabel(query));
  const links = related.map((query) => h("li", {}, renderLink(query)));
  return [
    h("span", { role: "status" }, `${formatCount(page.size, "photo")}${taggedText}. ${hint}`),
    h("ul", { class: "chips line", "aria-label": "Related searches" }, links),
  ];
}

function createResults(text, photo, summary, signal) {
  async function load(childSignal, reload) {
    const result = await (photo
      ? getJson(`photos/${encodeURIComponent(photo)}/similar`, { wait: false }, childSignal)
      : getJson("search", { query: text, wait: false }, childSignal));
    return { ...result, listing: await restoreKeywordingListing(result.page, reload) };
  }

  function render({ listing, ...result }, childSignal) {
    if (!listing.size) return createNotice("No photo found", result.hint);
    summary.replaceChildren(...renderSummary(result));
    const options = { label: "Photos found", detailed: true };
    return createKeywordingGrid(listing, options, view.reload, childSignal);
  }

  const view = createLiveView({ title: "Searching", load, render }, signal);
  return view.element;
}

export function showSearch(signal) {
  const [text, photo] = [getParameter("query"), getParameter("photo")];
  const input = h("input", {
    type: "search",
    value: text,
    autofocus: !text && !photo,
    placeholder: photo ? "Photos like the one you chose" : "dog beach without people",
    "aria-label": "Search for photos",
    onkeydown: ({ key }) => key === "Escape" && input.closest("main").focus(),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = buildRouteHash("search", { query: input.value });
  };
  const summary = h("div", { class: "search-summary" });
  const submitButton = h("button", { class: "primary" }, "Search");
  bindKeys([{ keys: ["/"], label: "Search", hint: "Search", run: () => input.select() }], signal);
  return [
    h("h1", { class: "visually-hidden" }, "Search"),
    h("form", { class: "toolbar", role: "search", onsubmit }, input, submitButton, summary),
    text || photo
      ? createResults(text, photo, summary, signal)
      : createNotice("Find photos, tagged or not", ADVICE),
  ];
}
