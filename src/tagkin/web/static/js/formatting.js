// Formats numbers, keywords and server messages for display.

import { h } from "./dom.js";

export const formatNumber = (value) => value.toLocaleString("en");

export const formatCount = (count, noun) =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

// Round down and cap at 99%, so that no probability is displayed as certain.
export const formatPercent = (fraction) => `${Math.min(99, Math.floor(fraction * 100 + 1e-6))}%`;

export function formatExpectedErrors(count) {
  return `${count < 0.5 ? "under 1" : `about ${formatNumber(Math.round(count))}`} expected wrong`;
}

// Capture times are the camera's clock, stored as if it were UTC.
const captureDateFormat = new Intl.DateTimeFormat([], { dateStyle: "medium", timeZone: "UTC" });

export const formatDateRange = (start, end) =>
  start === null ? "" : captureDateFormat.formatRange(start * 1000, end * 1000);

export const formatDateTime = (seconds, timeZone) =>
  new Date(seconds * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
    timeZone,
  });

// Server messages name commands and options. Each pair is such a phrase and its web equivalent.
const CLI_REPLACEMENTS = [
  [/(add|use|give) --embed/gi, "tick “Embed in the photo files”"],
  [/(after|with|without) --embed/gi, "$1 “Embed in the photo files”"],
  [" --all suggests further ones.", ""],
  ["only with --top, and in", "only in"],
  ["only --top suggests", "only the review of a single photo suggests"],
  ["in `tagkin review`, or add --unconfirmed", "under By keyword"],
  ["`tagkin undo --list`", "“Past writes”"],
  ["`tagkin undo`", "“Undo…” under Write"],
  ["look for changed files", "click the library's name and “Look for changed files”"],
  // The remaining options have no control, since they decide how the source is read.
  [/(?<=\s)(--[a-z-]+)/g, "$1 (when you start tagkin)"],
];

export const adaptCliMessage = (text) =>
  CLI_REPLACEMENTS.reduce((result, replacement) => result.replace(...replacement), text);

export const getLeaf = (keyword) => keyword.split("|").at(-1);

export const getFileName = (path) => path.split(/[\\/]/).at(-1);

/** Return a label for `keyword`, with its ancestors in a muted color. */
export function createKeywordLabel(keyword) {
  const parents = keyword.split("|").slice(0, -1);
  return h(
    "span",
    { class: "keyword", title: keyword },
    parents.length > 0 && h("bdi", { class: "parents" }, `${parents.join(" › ")} › `),
    h("bdi", {}, getLeaf(keyword)),
  );
}
