// The viewer's side panel: a photo's keywords, and its suggestions with their evidence.

import { clearVerdict, sendDecisions } from "./decisions.js";
import { createButton, createIcon, createIconButton, h } from "./dom.js";
import { createKeywordLabel, formatPercent, getLeaf } from "./formatting.js";
import { createThumbnailRow } from "./tile.js";

const ORIGIN_LABELS = {
  file: "In the file",
  unconfirmed: "Written by tagkin, and not confirmed",
  accepted: "Accepted, and not written yet",
};

export function getVerdict(detail, keyword) {
  if (detail.rejected.includes(keyword)) return "rejected";
  return detail.keywords.some((assigned) => assigned.keyword === keyword) ? "accepted" : null;
}

/** Store `verdict`, or clear it if it is already the current verdict. */
export function toggleVerdict(detail, keyword, verdict) {
  if (getVerdict(detail, keyword) === verdict) clearVerdict(detail, keyword);
  else sendDecisions([detail], [keyword], verdict === "accepted");
}

export const createSection = (title, ...content) => h("section", {}, h("h2", {}, title), content);

const createChipList = (items) => h("ul", { class: "chips" }, items);

export function renderAssignedKeywords(detail) {
  const renderChip = ({ keyword, origin }) => {
    const confirmKeyword = () => sendDecisions([detail], [keyword], true);
    // Clear instead of rejecting, so that a typing error does not become a negative example.
    const removeKeyword = () =>
      origin === "accepted"
        ? clearVerdict(detail, keyword)
        : sendDecisions([detail], [keyword], false);
    return h(
      "li",
      { class: `chip ${origin}`, title: ORIGIN_LABELS[origin] },
      createKeywordLabel(keyword),
      origin === "unconfirmed" && createIconButton("accept", `Confirm ${keyword}`, confirmKeyword),
      createIconButton("reject", `Remove ${keyword}`, removeKeyword),
    );
  };
  if (!detail.keywords.length) return h("p", { class: "muted none" }, "None yet.");
  return createChipList(detail.keywords.map(renderChip));
}

const formatReason = (reason) => `${reason[0].toUpperCase()}${reason.slice(1)} these`;

/** `relation` is metadata of one photo, which the model need not have used. */
const renderRelation = ({ relation }) =>
  relation.length > 0 && h("p", { class: "muted relation" }, `First photo: ${relation.join(", ")}`);

function renderSuggestionRow(
  detail,
  { keyword, probability, sure, evidence, reason },
  index,
  onEvidenceClick,
) {
  const verdict = getVerdict(detail, keyword);
  const createVerdictButton = (name, label, buttonVerdict) =>
    createIconButton(
      name,
      `${label} ${keyword}`,
      () => toggleVerdict(detail, keyword, buttonVerdict),
      {
        class: `square ${name}`,
        "aria-pressed": String(verdict === buttonVerdict),
        "data-id": `${name} ${keyword}`,
      },
    );
  return h(
    "li",
    { class: sure ? "suggestion" : "suggestion below-threshold", "data-verdict": verdict ?? "" },
    h("kbd", { "aria-hidden": "true" }, index < 9 && String(index + 1)),
    createKeywordLabel(keyword),
    h("b", {}, formatPercent(probability)),
    createVerdictButton("reject", "Reject", "rejected"),
    createVerdictButton("accept", "Accept", "accepted"),
    evidence.length > 0 &&
      h(
        "div",
        { class: "evidence", role: "group", "aria-label": `Your photos with ${getLeaf(keyword)}` },
        createThumbnailRow(evidence, onEvidenceClick),
        h("p", {}, formatReason(reason)),
        renderRelation(evidence[0]),
      ),
  );
}

/** `suggestions` is the list from when the photo was opened, so digit shortcuts are stable. */
export function renderSuggestionSections(detail, suggestions, onEvidenceClick) {
  const renderGroup = (title, sure) => {
    const rows = suggestions.map(
      (suggestion, index) =>
        suggestion.sure === sure && renderSuggestionRow(detail, suggestion, index, onEvidenceClick),
    );
    return rows.some(Boolean) && createSection(title, h("ul", {}, rows));
  };
  const related = detail.related.map((keyword) => {
    const acceptKeyword = () => sendDecisions([detail], [keyword], true);
    const attributes = { class: "chip", "aria-label": `Add ${keyword}` };
    return h(
      "li",
      {},
      createButton([createIcon("plus"), createKeywordLabel(keyword)], acceptKeyword, attributes),
    );
  });
  const rejected = detail.rejected
    .filter((keyword) => !suggestions.some((suggestion) => suggestion.keyword === keyword))
    .map((keyword) => {
      const restoreButton = createIconButton("undo", `Restore ${keyword}`, () =>
        clearVerdict(detail, keyword),
      );
      return h("li", { class: "chip rejected" }, createKeywordLabel(keyword), restoreButton);
    });
  return [
    renderGroup("Suggested", true),
    renderGroup("Less sure", false),
    related.length > 0 && createSection("Related keywords", createChipList(related)),
    rejected.length > 0 && createSection("Rejected", createChipList(rejected)),
  ];
}
