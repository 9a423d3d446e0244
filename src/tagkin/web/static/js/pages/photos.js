// The page By photo: each photo with all its suggestions.

import { getJson } from "../api.js";
import { createNotice, h } from "../dom.js";
import { Listing } from "../listing.js";
import { createLiveView } from "../live-view.js";
import { buildRouteHash, getParameter, getPrecision, updateRoute } from "../route.js";
import { createSegments } from "../segments.js";
import { createPrecisionSlider } from "../slider.js";
import { store, subscribeToEvents } from "../store.js";
import { showToast } from "../toast.js";
import { createViewer } from "../viewer.js";

const FILTER_TITLES = {
  suggested: "With suggestions",
  untagged: "Without keywords",
  all: "All photos",
};

export function showPhotos(signal) {
  const which = getParameter("which") ?? (store.status.can_suggest ? "suggested" : "untagged");
  updateRoute({ which });
  const load = async (_signal, reload) =>
    Listing.restore(await getJson("photos", { which, precision: getPrecision() }), reload);

  function render(listing, childSignal) {
    if (listing.size)
      return createViewer(
        listing,
        { onend: () => showToast("That was the last photo.") },
        childSignal,
      );
    subscribeToEvents("learned", view.reload, childSignal);
    return createNotice("No such photos", "Choose other photos above, or lower the precision.");
  }

  const reloadEvents = "source precision";
  const view = createLiveView({ title: "Finding photos", load, render, reloadEvents }, signal);
  const selectFilter = (name) => (location.hash = buildRouteHash("photos", { which: name }));
  const slider = createPrecisionSlider(() => {}, {}, signal);
  slider.loadOverview();
  const toolbar = h(
    "header",
    { class: "toolbar" },
    h("h1", { class: "visually-hidden" }, "By photo"),
    createSegments(FILTER_TITLES, which, selectFilter),
    slider.element,
  );
  return [toolbar, view.element];
}
