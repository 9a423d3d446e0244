// The map page: keywords laid out by distance, with links to their photos.

import { getJson } from "../api.js";
import { createButton, createNotice, h, renderWithFocusRestored, setChildren } from "../dom.js";
import { createKeywordLabel, formatCount, getLeaf } from "../formatting.js";
import { bindKeys } from "../keys.js";
import { createKeywordField, fetchMatches } from "../keyword-field.js";
import { createLiveView } from "../live-view.js";
import { buildRouteHash, getParameter, updateRoute } from "../route.js";
import { store, subscribeToEvents } from "../store.js";
import { createThumbnailRow } from "../tile.js";
import { showToast } from "../toast.js";
import { showReferencePhoto } from "../viewer.js";
import { MapCanvas } from "./map-canvas.js";

const SAMPLE_COUNT = 6;
const EDGE_COUNT = 4;
const PAN_OFFSETS = {
  ArrowLeft: [-0.1, 0],
  ArrowUp: [0, -0.1],
  ArrowDown: [0, 0.1],
  ArrowRight: [0.1, 0],
};

function renderMap(layout, signal) {
  if (!layout.nodes.length) return createNotice("No keyword is left on the map");
  const nodeByKeyword = new Map(layout.nodes.map((node) => [node.keyword, node]));
  const canvas = new MapCanvas(layout, (keyword) => selectKeyword(keyword, { center: false }));
  const details = h("div", { class: "stack" });

  async function findKeyword([text]) {
    const matches = await fetchMatches(text);
    const findNode = (name) =>
      nodeByKeyword.get(name) ?? layout.nodes.find(({ keyword }) => getLeaf(keyword) === name);
    const node = matches.map(findNode).find(Boolean);
    if (node) return selectKeyword(node.keyword);
    const reason = "the map has only the learned keywords with five photos or more";
    showToast(
      matches.length ? `“${matches[0]}” is left out: ${reason}.` : `No keyword matches “${text}”.`,
    );
  }

  function selectKeyword(keyword, options = { center: true }) {
    const node = nodeByKeyword.get(keyword);
    const { n_photos, nearest, samples } = node;
    updateRoute({ keyword });
    canvas.selectNode(
      node,
      nearest.slice(0, EDGE_COUNT).map((other) => nodeByKeyword.get(other)),
      options,
    );
    const neighborItems = nearest.map((other) =>
      h(
        "li",
        {},
        createButton(createKeywordLabel(other), () => selectKeyword(other), { class: "chip" }),
      ),
    );
    renderWithFocusRestored(details, () =>
      setChildren(
        details,
        h(
          "div",
          { role: "status" },
          h("h2", {}, createKeywordLabel(keyword)),
          h("p", { class: "muted" }, formatCount(n_photos, "photo")),
        ),
        createThumbnailRow(samples.slice(0, SAMPLE_COUNT), showReferencePhoto),
        h(
          "div",
          { class: "row" },
          h(
            "a",
            { class: "button primary", href: buildRouteHash("keywords", { keyword }) },
            "Review suggestions",
          ),
          h(
            "a",
            { class: "button", href: buildRouteHash("search", { query: keyword }) },
            "All photos",
          ),
        ),
        h("h3", {}, "Nearest keywords"),
        h("ul", { class: "chips" }, neighborItems),
      ),
    );
  }

  const field = createKeywordField("Find a keyword", findKeyword, signal, { isSingle: true });
  bindKeys(
    [
      { keys: ["/"], label: "Find a keyword", hint: "Find", run: () => field.input.focus() },
      {
        keys: ["+", "=", "-"],
        keyLabels: ["+", "−"],
        label: "Zoom",
        hint: "Zoom",
        repeats: true,
        run: (key) => canvas.zoom(key === "-" ? 0.8 : 1.25),
      },
      {
        keys: Object.keys(PAN_OFFSETS),
        keyLabels: Object.keys(PAN_OFFSETS),
        label: "Move",
        hint: "Move",
        repeats: true,
        run: (key) => canvas.pan(...PAN_OFFSETS[key]),
      },
    ],
    signal,
  );
  const largest = layout.nodes.reduce((best, node) =>
    node.n_photos > best.n_photos ? node : best,
  );
  const initialNode = nodeByKeyword.get(getParameter("keyword")) ?? largest;
  selectKeyword(initialNode.keyword, { center: false });
  // The canvas has no size until it is in the document.
  requestAnimationFrame(() => signal.aborted || canvas.restoreView(initialNode));
  const panel = h("aside", { class: "node-details stack", tabindex: -1 }, field.element, details);
  return h(
    "div",
    { class: "split" },
    h("h1", { class: "visually-hidden" }, "Map"),
    canvas.element,
    panel,
  );
}

export function showMap(signal) {
  const load = (childSignal) => getJson("map", { wait: false }, childSignal);
  const view = createLiveView({ title: "Drawing the map", load, render: renderMap }, signal);
  let keywordCount = store.status.n_keywords;

  function reloadIfKeywordsChanged() {
    if (keywordCount !== store.status.n_keywords) view.reload();
    keywordCount = store.status.n_keywords;
  }

  subscribeToEvents("learned", reloadIfKeywordsChanged, signal);
  subscribeToEvents("reverted", view.reload, signal);
  return view.element;
}
