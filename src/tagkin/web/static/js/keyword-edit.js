// The dialog that renames, merges or moves a keyword.

import { mergeKeywords } from "./decisions.js";
import { openDialog } from "./dialog.js";
import { createButton, h } from "./dom.js";
import { getLeaf } from "./formatting.js";
import { createKeywordField } from "./keyword-field.js";

// Each edit turns the typed text into the keyword's new path.
export const EDITS = {
  Rename: {
    label: "New name",
    getPath: (keyword, text) => [...keyword.split("|").slice(0, -1), text].join("|"),
  },
  Merge: { label: "Keyword to keep", getPath: (_keyword, text) => text },
  Move: { label: "New parent", getPath: (keyword, text) => `${text}|${getLeaf(keyword)}` },
};

export function openEditDialog(verb, keyword) {
  const { label, getPath } = EDITS[verb];
  openDialog(`${verb} “${keyword}”`, "edit", (signal) => {
    async function submitEdit([text]) {
      if (await mergeKeywords(keyword, getPath(keyword, text))) form.closest("dialog")?.close();
    }
    const field = createKeywordField(label, submitEdit, signal, { isSingle: true });
    const note = "It applies to every photo, and to the keywords below this one. Z undoes it.";
    const form = h(
      "div",
      { class: "stack" },
      h("p", { class: "muted" }, note),
      h(
        "div",
        { class: "row" },
        field.element,
        createButton(verb, field.commitText, { class: "primary" }),
      ),
    );
    return form;
  });
}
