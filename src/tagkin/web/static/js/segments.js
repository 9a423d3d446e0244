// A row of buttons of which one is selected.

import { createButton, h } from "./dom.js";

/** `titles` maps each value to its label. */
export function createSegments(titles, selectedValue, onSelect) {
  const buttons = Object.entries(titles).map(([value, title]) =>
    createButton(title, () => onSelect(value), { "aria-pressed": String(value === selectedValue) }),
  );
  return h("div", { class: "segments" }, buttons);
}
