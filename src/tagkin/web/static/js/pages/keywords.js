// The page By keyword: the whole library's suggestions, one keyword at a time.

import { h } from "../dom.js";
import { createKeywordReview } from "../keyword-review.js";
import { buildRouteHash } from "../route.js";
import { store } from "../store.js";

export function showKeywords(signal) {
  const introduction =
    !store.status.n_tagged &&
    h(
      "p",
      { class: "banner" },
      "No keywords yet, so these come from the built-in vocabulary. For your own, open ",
      h("a", { href: buildRouteHash("shoots") }, "a shoot"),
      " or ",
      h("a", { href: buildRouteHash("teach") }, "keyword the first photos"),
      ".",
    );
  return [introduction, createKeywordReview({}, signal)];
}
