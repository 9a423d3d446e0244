// Displays one photo of a listing at a time, next to its keywords.

import { buildImageUrl, getJson } from "./api.js";
import { createLatestOnlyLoader } from "./async.js";
import { decideRest, getDecisionCount, sendDecisions, waitForDecisions } from "./decisions.js";
import { openDialog } from "./dialog.js";
import {
  createButton,
  createIconButton,
  createNotice,
  h,
  renderWithFocusRestored,
  setChildren,
} from "./dom.js";
import { guardAdvance } from "./double-click.js";
import { createKeywordLabel, formatDateTime, formatNumber, getFileName } from "./formatting.js";
import {
  createSection,
  getVerdict,
  renderAssignedKeywords,
  renderSuggestionSections,
  toggleVerdict,
} from "./inspector.js";
import { bindKeys } from "./keys.js";
import { createKeywordField } from "./keyword-field.js";
import { buildRouteHash, getParameter, getPrecision, updateRoute } from "./route.js";
import { subscribeToEvents } from "./store.js";
import { createImage, createThumbnailRow } from "./tile.js";

const DIGITS = [..."123456789"];
// With evidence, further suggestions would be accepted without having been on the screen.
const MAX_EXPANDED_SUGGESTION_COUNT = 4;

/** Open a dialog with a tagged photo that is evidence for a suggestion or finding. */
export function showReferencePhoto({ photo, name }) {
  openDialog(name, "overlay", () =>
    h("div", { class: "image-pane" }, createImage(photo, name, "large")),
  );
}

function renderCaption({ photo, name, directory, taken, coordinates, camera, lens, stack }) {
  const facts = [
    getFileName(directory),
    taken !== null && formatDateTime(taken, "UTC"),
    coordinates?.map((degrees) => `${degrees.toFixed(3)}°`).join(", "),
    camera,
    lens,
  ];
  const text = facts.filter(Boolean).join(" · ");
  return [
    h("b", {}, name, stack.length > 0 && ` and ${stack.length} more in its stack`),
    h("span", { class: "muted", title: `${directory}\n${text}` }, text),
    h("a", { href: buildRouteHash("search", { photo }) }, "Similar photos"),
  ];
}

/** Return the index of the URL's photo, or if the listing has lost it, the URL's index. */
const getSavedIndex = (listing) =>
  listing.savedIndex ??
  Math.max(0, Math.min(Number(getParameter("at")) || 0, listing.visibleCount - 1));

/**
 * `onend` is called after the last photo. `submitVerdict` stores a verdict on a tile's keyword.
 * With `complete`, a photo that is tagged here is marked as fully tagged.
 */
export function createViewer(
  listing,
  { start = getSavedIndex(listing), onmove, onend, submitVerdict, complete = false },
  signal,
) {
  let currentIndex = start;
  let detail = null;
  let suggestions = [];
  let initialDecisionCount = 0;

  const addKeywords = (keywords) =>
    sendDecisions([detail ?? listing.getTile(currentIndex)], keywords, true);
  const field = createKeywordField("Add a keyword", addKeywords, signal);
  signal.addEventListener("abort", field.commitText);
  const [questionPane, keywordPane, suggestionPane, actionPane] = [0, 1, 2, 3].map(() => h("div"));
  const imagePane = h("div", { class: "image-pane" });
  const title = h("div", { class: "title", "aria-live": "polite" });
  const counter = h("span", { class: "muted" });
  const showPreviousPhoto = () => goToIndex(currentIndex - 1);
  const panel = h(
    "aside",
    { class: "inspector", "aria-label": "Keywords of this photo" },
    h(
      "div",
      { class: "scroll" },
      questionPane,
      createSection("Keywords", keywordPane, field.element),
      suggestionPane,
    ),
    actionPane,
  );
  const pager = h(
    "div",
    { class: "pager" },
    title,
    createIconButton("previous", "Previous photo", showPreviousPhoto, { "data-repeats": true }),
    counter,
    createIconButton("next", "Next photo", showNextPhoto, { "data-repeats": true }),
  );
  const element = h("div", { class: "viewer", tabindex: -1 }, imagePane, pager, panel);

  const listUndecided = (predicate) =>
    suggestions.filter(
      (suggestion) => predicate(suggestion) && !getVerdict(detail, suggestion.keyword),
    );

  const isTouched = () => getDecisionCount() !== initialDecisionCount;

  const decideRestAndAdvance = guardAdvance((accepted) => {
    if (!detail) return;
    if (accepted && !listUndecided(({ sure }) => sure).length) return showNextPhoto();
    field.commitText();
    const keywords = suggestions
      .filter((suggestion) => suggestion.sure || !accepted)
      .map((suggestion) => suggestion.keyword);
    decideRest(detail, keywords, accepted, complete);
    goToIndex(currentIndex + 1);
  });

  function showNextPhoto() {
    field.commitText();
    if (complete && detail && isTouched()) decideRest(detail, [], true, true);
    goToIndex(currentIndex + 1);
  }

  function decideAndAdvance(verdict) {
    if (!detail) return;
    submitVerdict(listing.getTile(currentIndex), verdict);
    goToIndex(currentIndex + 1);
  }

  function isEvidenceShown() {
    const choice = getParameter("evidence");
    const sureCount = suggestions.filter(({ sure }) => sure).length;
    return choice ? choice === "shown" : sureCount <= MAX_EXPANDED_SUGGESTION_COUNT;
  }

  function toggleEvidence() {
    updateRoute({ evidence: isEvidenceShown() ? "hidden" : "shown" });
    if (detail) renderInspector();
  }

  function renderInspector() {
    const tile = listing.getTile(currentIndex);
    const verdict = tile.keyword && getVerdict(detail, tile.keyword);
    const createVerdictButton = (label, name) =>
      createButton(
        label,
        guardAdvance(() => decideAndAdvance(`${name}ed`)),
        {
          class: name,
          "aria-pressed": String(tile.verdict === `${name}ed` && tile.verdict === verdict),
          "data-id": name,
        },
      );
    const sureCount = listUndecided((suggestion) => suggestion.sure).length;
    renderWithFocusRestored(panel, () => {
      setChildren(
        questionPane,
        tile.keyword &&
          h(
            "section",
            { class: "question" },
            h("h2", {}, createKeywordLabel(tile.keyword), "?"),
            tile.note && h("p", { class: "muted" }, tile.note),
            tile.examples.length > 0 &&
              createThumbnailRow(tile.examples.slice(0, 3), showReferencePhoto),
            h(
              "div",
              { class: "row" },
              createVerdictButton("Reject", "reject"),
              createVerdictButton("Accept", "accept"),
            ),
          ),
      );
      setChildren(keywordPane, renderAssignedKeywords(detail));
      suggestionPane.classList.toggle("compact", !isEvidenceShown());
      setChildren(
        suggestionPane,
        suggestions.length > 0 &&
          createButton(`${isEvidenceShown() ? "Hide" : "Show"} evidence`, toggleEvidence, {
            class: "plain evidence-toggle",
            "data-id": "evidence",
          }),
        renderSuggestionSections(detail, suggestions, showReferencePhoto),
      );
      setChildren(
        actionPane,
        !tile.keyword &&
          h(
            "div",
            { class: "row actions" },
            listUndecided(() => true).length > 0 &&
              createButton("Reject the rest", () => decideRestAndAdvance(false), {
                "data-id": "rest",
              }),
            createButton(
              sureCount ? `Accept ${sureCount} and go on` : "Next photo",
              () => decideRestAndAdvance(true),
              {
                class: "primary",
                "data-id": "on",
              },
            ),
          ),
      );
    });
  }

  async function loadDetail() {
    const index = currentIndex;
    await Promise.all([
      waitForDecisions(),
      listing.loadRange(index, Math.min(listing.visibleCount, index + 2)),
    ]);
    const { photo, stack } = listing.getTile(index);
    return { ...(await getJson(`photos/${photo}`, { precision: getPrecision() })), stack };
  }

  function renderDetail(result) {
    setChildren(
      counter,
      `${formatNumber(currentIndex + 1)} of ${formatNumber(listing.visibleCount)}`,
    );
    if (result instanceof Error) {
      detail = null;
      for (const pane of [title, questionPane, keywordPane, suggestionPane, actionPane])
        setChildren(pane);
      return setChildren(imagePane, createNotice("This photo cannot be shown", result.message));
    }
    if (!detail || !suggestions.length) suggestions = result.suggestions;
    if (!detail) {
      listing.savePosition(currentIndex);
      setChildren(imagePane, createImage(result.photo, result.name, "large"));
      setChildren(title, renderCaption(result));
      const nextTile = listing.getTile(currentIndex + 1);
      if (nextTile) new Image().src = buildImageUrl(nextTile.photo, "large");
    }
    detail = result;
    renderInspector();
  }

  const refreshDetail = createLatestOnlyLoader(
    () => loadDetail().catch((error) => error),
    renderDetail,
    signal,
  );

  function goToIndex(index) {
    field.commitText();
    if (index >= listing.visibleCount) return onend?.();
    if (index < 0) return;
    [currentIndex, detail, initialDecisionCount] = [index, null, getDecisionCount()];
    onmove?.(currentIndex);
    refreshDetail();
  }

  const createDigitHandler = (verdict) => (key) => {
    const suggestion = suggestions[key.at(-1) - 1];
    if (detail && suggestion) toggleVerdict(detail, suggestion.keyword, verdict);
  };
  const verdictBindings = [
    { keys: ["x"], label: "Reject", hint: "Reject", run: () => decideAndAdvance("rejected") },
    { keys: ["p"], label: "Accept", hint: "Accept", run: () => decideAndAdvance("accepted") },
  ];
  const completionBindings = [
    {
      keys: ["Enter"],
      label: "Accept the suggested, and go on",
      hint: "Accept suggested",
      run: () => decideRestAndAdvance(true),
    },
    {
      keys: ["r"],
      label: "Reject the rest, and go on",
      hint: "Reject the rest",
      run: () => decideRestAndAdvance(false),
    },
  ];
  bindKeys(
    [
      ...(listing.getTile(0).keyword ? verdictBindings : completionBindings),
      {
        keys: DIGITS,
        keyLabels: ["1–9"],
        label: "Accept one",
        hint: "Accept one",
        run: createDigitHandler("accepted"),
      },
      {
        keys: DIGITS.map((digit) => `Shift+${digit}`),
        keyLabels: ["⇧ 1–9"],
        label: "Reject one",
        hint: "Reject one",
        run: createDigitHandler("rejected"),
      },
      {
        keys: ["k"],
        label: "Add a keyword",
        hint: "Add a keyword",
        run: () => field.input.focus(),
      },
      { keys: ["e"], label: "Show or hide the evidence", hint: "Evidence", run: toggleEvidence },
      { keys: ["ArrowLeft"], label: "Previous photo", run: showPreviousPhoto, repeats: true },
      { keys: ["ArrowRight"], label: "Next photo", run: showNextPhoto, repeats: true },
    ],
    signal,
  );
  subscribeToEvents("change", refreshDetail, signal);
  goToIndex(start);
  return element;
}
