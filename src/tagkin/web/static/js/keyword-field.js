// The keyword input of every page. Enter submits the active completion, or else the typed text.
// Commas separate keywords, except between quotation marks.

import { getJson } from "./api.js";
import { createLatestOnlyLoader } from "./async.js";
import { h, setChildren } from "./dom.js";
import { createKeywordLabel } from "./formatting.js";

const COMPLETION_COUNT = 8;
const MAX_MATCH_COUNT = 2000;
const TERM_PATTERN = /\s*"[^"]*"\s*(?=,|$)|[^,]+/g;
let fieldCount = 0;

/** Return a promise for the keywords that contain `text`, best match first. */
export const fetchMatches = (text, count = MAX_MATCH_COUNT) =>
  getJson("completions", { text, count });

const splitKeywords = (text) =>
  (text.match(TERM_PATTERN) ?? [])
    .map((term) => term.trim().replace(/^"(.*)"$/, "$1"))
    .filter(Boolean);

/** `onSubmit` gets an array of keywords. With `isSingle`, commas do not separate any. */
export function createKeywordField(label, onSubmit, signal, { isSingle = false } = {}) {
  const id = `completions-${++fieldCount}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Keywords", hidden: true });
  const input = h("input", {
    type: "text",
    role: "combobox",
    placeholder: label,
    autocomplete: "off",
    title: !isSingle && 'Separate keywords with commas. Quote one that has a comma: "Oslo, Norway"',
    spellcheck: "false",
    "aria-label": label,
    "aria-controls": id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
  });
  let completions = [];
  let activeIndex = -1;

  function renderCompletions(keywords, index = -1) {
    [completions, activeIndex] = [keywords, index];
    const renderOption = (keyword, optionIndex) => {
      const onmousedown = (event) => {
        event.preventDefault();
        submitCompletion(keyword);
      };
      const ariaSelected = String(optionIndex === activeIndex);
      const attributes = {
        id: `${id}-${optionIndex}`,
        role: "option",
        "aria-selected": ariaSelected,
        onmousedown,
      };
      return h("li", attributes, createKeywordLabel(keyword));
    };
    setChildren(list, completions.map(renderOption));
    list.hidden = completions.length === 0;
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", activeIndex < 0 ? "" : `${id}-${activeIndex}`);
  }

  const parseText = () =>
    isSingle ? [input.value.trim()].filter(Boolean) : splitKeywords(input.value);
  /** Return the keyword that is being typed, which is "" right after a comma. */
  const getLastTerm = () =>
    !isSingle && /,\s*$/.test(input.value) ? "" : (parseText().at(-1) ?? "");
  const fetchCompletions = (text) => (text === null ? [] : fetchMatches(text, COMPLETION_COUNT));
  // A response for the same text must not move the highlight that an arrow key has set since.
  const renderResponse = (keywords) =>
    renderCompletions(keywords, keywords.indexOf(completions[activeIndex]));
  const updateCompletions = createLatestOnlyLoader(fetchCompletions, renderResponse, signal);

  function submitKeywords(keywords) {
    input.value = "";
    renderCompletions([]);
    updateCompletions(null);
    if (keywords.length) onSubmit(keywords);
  }

  const submitCompletion = (keyword) =>
    submitKeywords([...parseText().slice(0, getLastTerm() ? -1 : undefined), keyword]);
  const commitText = () => submitKeywords(parseText());

  function leaveField() {
    submitKeywords([]);
    const container = input.parentNode.closest("[tabindex]");
    (container.querySelector(".cells") ?? container).focus({ preventScroll: true });
  }

  const keyHandlers = {
    ArrowDown: () =>
      completions.length
        ? renderCompletions(completions, (activeIndex + 1) % completions.length)
        : updateCompletions(getLastTerm()),
    ArrowUp: () => renderCompletions(completions, Math.max(-1, activeIndex - 1)),
    Enter() {
      if (activeIndex >= 0) submitCompletion(completions[activeIndex]);
      else if (input.value.trim()) commitText();
      else leaveField();
    },
    Escape: leaveField,
  };
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || !keyHandlers[event.key]) return;
    event.preventDefault();
    keyHandlers[event.key]();
  });
  input.addEventListener("input", () => {
    renderCompletions(completions);
    updateCompletions(getLastTerm() || null);
  });
  input.addEventListener("blur", () => updateCompletions(null));
  return { input, commitText, element: h("div", { class: "combobox" }, input, list) };
}
