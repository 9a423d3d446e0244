// The audit's findings about keywords: probable synonyms, and terms outside the thesaurus.

import { getJson } from "../api.js";
import { createLatestOnlyLoader } from "../async.js";
import { mergeKeywords, waitForDecisions } from "../decisions.js";
import { createButton, h, renderWithFocusRestored, setChildren } from "../dom.js";
import { createKeywordLabel, formatCount, getLeaf } from "../formatting.js";
import { openEditDialog } from "../keyword-edit.js";
import { buildRouteHash } from "../route.js";
import { subscribeToEvents } from "../store.js";
import { createThumbnailRow } from "../tile.js";
import { showReferencePhoto } from "../viewer.js";

function renderKeyword(keyword, count, examples, actions) {
  const href = buildRouteHash("search", { query: keyword });
  const countLabel = h("span", { class: "muted" }, ` ${formatCount(count, "photo")}`);
  return h(
    "div",
    { class: "stack" },
    h("h3", {}, h("a", { href }, createKeywordLabel(keyword)), countLabel),
    createThumbnailRow(examples, showReferencePhoto),
    h("div", { class: "row" }, actions),
  );
}

function renderChoice(keyword, other, count, examples) {
  const button = createButton(`Keep only “${getLeaf(keyword)}”`, () =>
    mergeKeywords(other, keyword),
  );
  return renderKeyword(keyword, count, examples, button);
}

/** `keptKeywords` are those of `pair` that are still in use. */
function renderPair(pair, keptKeywords) {
  const { keyword, other } = pair;
  if (keptKeywords.length === 2)
    return [
      renderChoice(keyword, other, pair.n_photos, pair.examples),
      renderChoice(other, keyword, pair.n_other, pair.other_examples),
      h("p", { class: "muted" }, pair.why),
    ];
  const removed = [keyword, other].filter((name) => !keptKeywords.includes(name));
  const verb = removed.length > 1 ? "are" : "is";
  return h("p", {}, `${removed.map(getLeaf).join(" and ")} ${verb} no longer in use.`);
}

function renderOutsideKeyword({ keyword, other, why, n_photos, examples }, keptKeywords) {
  if (!keptKeywords.length) return h("p", {}, `${getLeaf(keyword)} is no longer in use.`);
  const actions = [
    other && createButton(`Replace with “${getLeaf(other)}”`, () => mergeKeywords(keyword, other)),
    createButton("Choose a term…", () => openEditDialog("Merge", keyword)),
  ];
  return [renderKeyword(keyword, n_photos, examples, actions), h("p", { class: "muted" }, why)];
}

/** Each card is rendered again when one of its finding's keywords goes out of use or returns. */
function createCardList(findings, listKeywords, renderFinding, signal) {
  const cards = findings.map(() => h("li", { class: "pair card", tabindex: -1 }));

  function renderCards(vocabulary) {
    const usedKeywords = new Set(vocabulary.map(({ keyword }) => keyword));
    for (const [index, card] of cards.entries()) {
      const keptKeywords = listKeywords(findings[index]).filter((name) => usedKeywords.has(name));
      if (card.dataset.kept === String(keptKeywords)) continue;
      card.dataset.kept = keptKeywords;
      renderWithFocusRestored(card, () =>
        setChildren(card, renderFinding(findings[index], keptKeywords)),
      );
    }
  }

  const fetchVocabulary = () => waitForDecisions().then(() => getJson("vocabulary"));
  const updateCards = createLatestOnlyLoader(fetchVocabulary, renderCards, signal);
  subscribeToEvents("change", updateCards, signal);
  updateCards();
  return h("div", { class: "scroll" }, h("ul", { class: "column" }, cards));
}

export const createSynonymList = (pairs, signal) =>
  createCardList(pairs, ({ keyword, other }) => [keyword, other], renderPair, signal);

export const createOutsideList = (findings, signal) =>
  createCardList(findings, ({ keyword }) => [keyword], renderOutsideKeyword, signal);
