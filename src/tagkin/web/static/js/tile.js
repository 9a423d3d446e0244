// One photo in a grid.

import { buildImageUrl } from "./api.js";
import { createIcon, h, setChildren } from "./dom.js";
import { createKeywordLabel, formatCount, formatPercent, getLeaf } from "./formatting.js";

export function createImage(photo, alt, size) {
  const image = h("img", {
    alt,
    draggable: "false",
    decoding: "async",
    loading: size ? null : "lazy",
    src: buildImageUrl(photo, size),
  });
  image.addEventListener("error", () => {
    image.replaceWith(h("span", { class: "unreadable" }, "Moved, changed or unreadable"));
  });
  return image;
}

/** Return a row of thumbnails. With `onclick`, each is a button that passes its photo to it. */
export function createThumbnailRow(photos, onclick) {
  const renderItem = (photoName) => {
    const image = createImage(photoName.photo, photoName.name);
    const title = [photoName.name, ...photoName.relation].join(" · ");
    if (!onclick) return h("span", { title }, image);
    return h("button", { type: "button", title, onclick: () => onclick(photoName) }, image);
  };
  return h("div", { class: "thumbnail-row" }, photos.map(renderItem));
}

function renderTools(tile, rangeLabel) {
  const verdictTools = [
    ["reject", "Reject (X)", createIcon("reject")],
    ["accept", "Accept (P)", createIcon("accept")],
    ["range", `${rangeLabel} (Enter)`, rangeLabel],
  ];
  const tools = [
    ...(tile.keyword ? verdictTools : []),
    ["enlarge", "Look closer (Space)", createIcon("enlarge")],
  ];
  // The tools are `aria-hidden`, since each has a keyboard shortcut.
  return h(
    "div",
    { class: "tools", "aria-hidden": "true" },
    tools.map(([name, title, content]) => h("span", { "data-tool": name, title }, content)),
  );
}

function renderText(tile, { detailed, titledByKeyword }) {
  const nameAttributes = { class: titledByKeyword ? "visually-hidden" : "name", title: tile.name };
  const score = tile.score === null ? tile.note && "unconfirmed" : formatPercent(tile.score);
  const note = tile.note || tile.keywords.map(getLeaf).join(", ");
  return [
    h(
      "div",
      { class: "caption" },
      titledByKeyword && createKeywordLabel(tile.keyword),
      h("span", nameAttributes, tile.name),
      !detailed && h("b", {}, score),
    ),
    detailed && h("p", { class: "note", title: note }, note),
    h("span", { class: "visually-hidden" }, tile.verdict ?? (tile.tagged && "has the keyword")),
  ];
}

/**
 * Render `tile` into `cell`. `detailed` adds its note, `titledByKeyword` replaces its name, and
 * `marksTagged` shows whether the photo has the keyword already.
 */
export function renderTile(cell, tile, options) {
  if (!cell.firstChild) {
    const stackSize = tile.stack.length + 1;
    const stackTitle = `${formatCount(stackSize, "photo")}, decided together`;
    setChildren(
      cell,
      h("div", { class: "frame" }, createImage(tile.photo, "")),
      h("span", { class: "mark" }, createIcon("accept"), createIcon("reject")),
      stackSize > 1 && h("span", { class: "stack-size", title: stackTitle }, `×${stackSize}`),
      renderTools(tile, options.rangeLabel),
      h("div"),
    );
  }
  const key = JSON.stringify([tile.keyword, tile.verdict, tile.tagged, tile.keywords]);
  if (cell.renderedKey === key) return;
  cell.renderedKey = key;
  cell.dataset.verdict = tile.verdict ?? "";
  cell.toggleAttribute("data-tagged", Boolean(options.marksTagged && tile.tagged));
  setChildren(cell.lastChild, renderText(tile, options));
}
