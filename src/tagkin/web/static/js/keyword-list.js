// The sidebar's keyword list. Its order is stable while the page is open, even as counts change.

import { createLatestOnlyLoader } from "./async.js";
import { h, renderWithFocusRestored, setChildren } from "./dom.js";
import { createKeywordLabel, formatCount, formatNumber, getLeaf } from "./formatting.js";
import { fetchMatches } from "./keyword-field.js";
import { buildRouteHash, route } from "./route.js";

const MAX_VISIBLE_COUNT = 300;

const countUndecided = (entry) => entry.n_suggested + entry.n_unconfirmed;

export class KeywordList {
  #entries = new Map();
  #matches = null;
  #selected = { keyword: null, count: null };
  #list = h("ul");

  constructor(onSelect, signal) {
    this.onSelect = onSelect;
    const updateMatches = createLatestOnlyLoader(
      () => (this.filter.value.trim() ? fetchMatches(this.filter.value) : null),
      (matches) => {
        this.#matches = matches;
        this.#renderList();
      },
      signal,
    );
    this.filter = h("input", {
      type: "search",
      placeholder: "Find…",
      "aria-label": "Find a keyword",
      oninput: updateMatches,
      onkeydown: async ({ key }) => {
        if (key === "Escape") this.element.closest("main").focus();
        if (key !== "Enter") return;
        await updateMatches();
        const [firstMatch] = this.#matchingEntries;
        if (firstMatch) onSelect(firstMatch.keyword);
      },
    });
    const attributes = { class: "keyword-list", "aria-label": "Keywords" };
    this.element = h("nav", attributes, this.filter, this.#list);
  }

  getEntry(keyword) {
    return this.#entries.get(keyword);
  }

  /** Return the listed spelling of `keyword`, which may be its path or its last level. */
  findKeyword(keyword) {
    if (!keyword || this.#entries.has(keyword)) return keyword;
    return this.#entries
      .keys()
      .find((name) => name === getLeaf(keyword) || getLeaf(name) === keyword);
  }

  findFirstKeyword() {
    return this.#entries.values().find(countUndecided)?.keyword;
  }

  /** Return the next keyword with suggestions in `direction` (1 or -1), wrapping around. */
  findNextKeyword(direction) {
    const entries = [...this.#entries.values()];
    if (direction < 0) entries.reverse();
    const index = entries.findIndex((entry) => entry.keyword === this.#selected.keyword);
    const others = [...entries.slice(index + 1), ...entries.slice(0, Math.max(0, index))];
    return others.find(countUndecided)?.keyword;
  }

  /** Let the next overview sort the list again. */
  resetOrder() {
    this.#entries = new Map();
  }

  updateEntries({ keywords }) {
    const latest = new Map(keywords.map((entry) => [entry.keyword, entry]));
    const order = [...this.#entries.keys(), ...latest.keys()].filter((name) => latest.has(name));
    this.#entries = new Map(order.map((name) => [name, latest.get(name)]));
    this.#renderList();
  }

  /** Highlight `keyword`. Its grid's `count`, unless null, replaces that of the overview. */
  selectKeyword(keyword, count) {
    const isNew = keyword !== this.#selected.keyword;
    this.#selected = { keyword, count };
    this.#renderList();
    const item = isNew && this.#list.querySelector("[aria-current]");
    if (item) item.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  get #matchingEntries() {
    if (!this.#matches) return [...this.#entries.values()];
    return this.#matches.map((keyword) => this.#entries.get(keyword)).filter(Boolean);
  }

  #renderList() {
    const matchingEntries = this.#matchingEntries;
    const visibleEntries = matchingEntries.filter(
      (entry, index) => index < MAX_VISIBLE_COUNT || entry.keyword === this.#selected.keyword,
    );
    const hiddenCount = matchingEntries.length - visibleEntries.length;
    const hint =
      hiddenCount > 0 &&
      h("li", { class: "muted" }, `Type to find ${formatCount(hiddenCount, "more keyword")}.`);
    const items = visibleEntries.map((entry) => this.#renderItem(entry));
    renderWithFocusRestored(this.#list, () => setChildren(this.#list, items, hint));
  }

  #renderItem(entry) {
    const { keyword } = entry;
    const isSelected = keyword === this.#selected.keyword;
    const count = (isSelected ? this.#selected.count : null) ?? countUndecided(entry);
    const attributes = {
      href: buildRouteHash(route.page, { ...Object.fromEntries(route.parameters), keyword }),
      class: count ? null : "muted",
      "aria-current": isSelected && "true",
      "data-id": keyword,
      onclick: (event) => {
        event.preventDefault();
        this.onSelect(keyword);
      },
    };
    const countLabel = h("span", { class: "count" }, count > 0 && formatNumber(count));
    return h("li", {}, h("a", attributes, createKeywordLabel(keyword), countLabel));
  }
}
