// The active learning page: the most informative photos to tag, in batches.

import { getJson, postJson } from "../api.js";
import { createButton, createLinkButton, createNotice, createToolbar, h } from "../dom.js";
import { Listing } from "../listing.js";
import { createLiveView } from "../live-view.js";
import { buildRouteHash, getParameter, NO_POSITION, updateRoute } from "../route.js";
import { store } from "../store.js";
import { createViewer } from "../viewer.js";

const seenPhotos = new Set();

/** Return the batch that the URL names if the server still has it, or else a new one. */
async function fetchBatch(signal) {
  const [batch, photo] = [getParameter("batch"), getParameter("cursor")];
  const page = batch && (await getJson(`listings/${batch}`).catch(() => null));
  // After a restart, the same id can belong to another listing.
  if (page?.tiles.some((tile) => tile.photo === photo && !tile.keyword)) return page;
  updateRoute(NO_POSITION);
  return postJson("teach", { skip: [...seenPhotos], wait: false }, { signal });
}

export function showTeach(signal) {
  function loadNextBatch() {
    updateRoute({ ...NO_POSITION, batch: null });
    view.reload();
  }

  function renderEnd() {
    const restart = () => {
      seenPhotos.clear();
      loadNextBatch();
    };
    const actions = [
      seenPhotos.size > 0 && createButton("Show the skipped photos again", restart),
      createLinkButton("Keyword a whole shoot", buildRouteHash("shoots")),
      store.status.can_suggest &&
        createLinkButton("Review by keyword", buildRouteHash("keywords"), "primary"),
    ];
    const text = "You have seen every photo that lacks keywords.";
    return createNotice("Nothing left to ask", text, h("div", { class: "row" }, actions));
  }

  function render(listing, childSignal) {
    if (!listing.size) return renderEnd();
    updateRoute({ batch: listing.id });
    const onmove = (index) => index > 0 && seenPhotos.add(listing.getTile(index - 1).photo);
    const onend = () => {
      onmove(listing.size);
      loadNextBatch();
    };
    return createViewer(listing, { onmove, onend, complete: true }, childSignal);
  }

  const load = async (childSignal, reload) =>
    Listing.restore(await fetchBatch(childSignal), reload);
  const view = createLiveView(
    { title: "Choosing the photos that teach most", load, render },
    signal,
  );
  const advice = "Give each photo all the keywords that apply, and reject wrong suggestions.";
  return [createToolbar("Teach me", advice), view.element];
}
