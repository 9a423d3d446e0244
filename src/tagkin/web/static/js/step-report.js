// Tells the user what a step of the decision log changed.

import { createButton, h } from "./dom.js";
import { formatCount, getLeaf } from "./formatting.js";
import { buildRouteHash } from "./route.js";
import { createThumbnailRow } from "./tile.js";
import { showToast } from "./toast.js";

const REVERT_TOAST_MS = 10000;

const quoteKeyword = (keyword) => `“${getLeaf(keyword)}”`;

/** Return a phrase such as `accepted “sea” for 12 photos`. */
function describeStep({ kind, keywords, n_accepted, n_rejected, n_photos, photos }) {
  if (kind === "exclude") return `excluded ${quoteKeyword(keywords[0])} from learning`;
  if (kind === "include") return `included ${quoteKeyword(keywords[0])} in learning`;
  const target = n_photos === 1 ? photos[0].name : formatCount(n_photos, "photo");
  if (!keywords.length) return `marked ${target} as complete`;
  if (kind === "rename") return `replaced ${quoteKeyword(keywords[0])} in ${target}`;
  const names =
    keywords.length > 3
      ? formatCount(keywords.length, "keyword")
      : keywords.map(quoteKeyword).join(", ");
  if (kind === "clear") return `made ${names} undecided for ${target}`;
  const verb = n_rejected === 0 ? "accepted" : n_accepted === 0 ? "rejected" : "changed";
  return `${verb} ${names} for ${target}`;
}

export function reportStep(step) {
  if (step.number === null) return showToast("Nothing left to decide there.");
  const text = describeStep(step);
  showToast(`${text[0].toUpperCase()}${text.slice(1)}.`);
}

/** Show the photos of a step that was undone or redone. `verb` is "undo" or "redo". */
export function reportRevertedStep(step, verb, runOppositeAction) {
  if (step.number === null) return showToast(`Nothing to ${verb}.`);
  const isUndo = verb === "undo";
  const fileNote = isUndo && step.n_in_files ? " The files keep what was written; see Write." : "";
  const [keyword] = step.keywords;
  const isInGrid = step.kind === "decide" && step.keywords.length === 1 && step.n_photos > 1;
  const content = [
    `${isUndo ? "Undone" : "Redone"}: ${describeStep(step)}.${fileNote}`,
    step.n_photos > 0 && createThumbnailRow(step.photos),
    h(
      "span",
      { class: "row" },
      createButton(isUndo ? "Redo" : "Undo", runOppositeAction),
      isUndo &&
        isInGrid &&
        h("a", { class: "button", href: buildRouteHash("keywords", { keyword }) }, "Review again"),
    ),
  ];
  showToast(content, { durationMs: REVERT_TOAST_MS });
}
