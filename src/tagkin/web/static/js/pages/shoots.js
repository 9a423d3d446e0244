// The timeline of shoots, newest first.

import { getJson } from "../api.js";
import { createLatestOnlyLoader } from "../async.js";
import { waitForDecisions } from "../decisions.js";
import { createToolbar, h, renderWithFocusRestored, setChildren } from "../dom.js";
import { formatCount, formatDateRange, formatNumber } from "../formatting.js";
import { buildRouteHash, getParameter, getPrecision, updateRoute } from "../route.js";
import { subscribeToEvents } from "../store.js";
import { createThumbnailRow } from "../tile.js";
import { showShoot } from "./shoot.js";

function renderCard({ shoot, name, directory, start, end, covers }) {
  return h(
    "a",
    { class: "shoot card", href: buildRouteHash("shoots", { shoot }), "data-id": shoot },
    createThumbnailRow(covers),
    h("h3", { title: directory }, name),
    h("p", { class: "muted" }, formatDateRange(start, end)),
    h("progress", { "aria-hidden": "true" }),
    h("p", { class: "counts" }),
  );
}

function updateCounts(card, { n_photos, n_tagged, n_suggested }) {
  card.querySelector("progress").value = n_tagged / n_photos;
  const openCount = n_photos - n_tagged;
  setChildren(
    card.querySelector(".counts"),
    `${formatNumber(n_tagged)} of ${formatNumber(n_photos)} tagged`,
    openCount > 0 && h("b", {}, ` · ${formatNumber(openCount)} open`),
    n_suggested > 0 && ` · ${formatCount(n_suggested, "suggestion")}`,
  );
}

const getYear = ({ end }) =>
  end === null ? "No date" : String(new Date(end * 1000).getUTCFullYear());

function showTimeline(signal) {
  const onscrollend = () => updateRoute({ top: Math.round(element.scrollTop) });
  const element = h("div", { class: "scroll timeline", onscrollend });
  let [cards, layoutKey] = [new Map(), null];

  function renderShoots(shoots) {
    const key = shoots.map(({ shoot, n_photos }) => `${shoot} ${n_photos}`).join();
    if (key !== layoutKey) {
      [cards, layoutKey] = [new Map(shoots.map((item) => [item.shoot, renderCard(item)])), key];
      const sections = [...Map.groupBy(shoots, getYear)].map(([year, items]) =>
        h(
          "section",
          {},
          h("h2", {}, year),
          items.map(({ shoot }) => cards.get(shoot)),
        ),
      );
      renderWithFocusRestored(element, () => setChildren(element, sections));
      element.scrollTop = Number(getParameter("top"));
    }
    for (const item of shoots) updateCounts(cards.get(item.shoot), item);
  }

  const fetchShoots = () =>
    waitForDecisions().then(() => getJson("shoots", { precision: getPrecision() }));
  const updateShoots = createLatestOnlyLoader(fetchShoots, renderShoots, signal);
  subscribeToEvents("change", updateShoots, signal);
  updateShoots();
  return [createToolbar("Shoots", "Open a shoot to keyword its photos together."), element];
}

export const showShoots = (signal) => (getParameter("shoot") ? showShoot : showTimeline)(signal);
