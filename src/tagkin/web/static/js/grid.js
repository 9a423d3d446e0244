// A virtualized grid, which only creates elements for the rows in the viewport.

import { h } from "./dom.js";
import { getParameter, updateRoute } from "./route.js";
import { subscribeToEvents } from "./store.js";
import { renderTile } from "./tile.js";

const GAP_PX = 8;
const PADDING_PX = 16;
const TILE_WIDTHS_PX = [140, 165, 200, 280, 400];
const HEIGHT_TO_WIDTH_RATIO = 2 / 3;
const DEFAULT_ZOOM_LEVEL = 2;

function getZoomLevel() {
  const level = getParameter("zoom");
  return Object.hasOwn(TILE_WIDTHS_PX, level) ? Number(level) : DEFAULT_ZOOM_LEVEL;
}

export class Grid {
  /** The indices of the selected photos. */
  selection = new Set();
  #isPositioned = false;
  #cells = new Map();
  #layout = { columns: 1, width: 0, height: 1 };

  /** `onrender` is called after the cells have been updated. */
  constructor(listing, { label, footer, onrender, ...tileOptions }, signal) {
    this.cursor = listing.savedIndex ?? 0;
    this.onrender = onrender;
    this.listing = listing;
    this.tileOptions = tileOptions;
    this.listbox = h("div", { class: "cells", role: "listbox", tabindex: 0, "aria-label": label });
    this.element = h(
      "div",
      {
        class: "grid",
        onscroll: () => this.renderCells(),
        onscrollend: () => this.#saveScrollPosition(),
      },
      this.listbox,
      footer,
    );
    const observer = new ResizeObserver(() => this.updateLayout());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    subscribeToEvents(
      "change",
      () => {
        listing.invalidatePages();
        this.renderCells();
      },
      signal,
    );
  }

  get bindings() {
    const offsetByKey = {
      ArrowLeft: () => -1,
      ArrowRight: () => 1,
      ArrowUp: () => -this.#layout.columns,
      ArrowDown: () => this.#layout.columns,
      PageUp: () => -this.#cellsPerViewport,
      PageDown: () => this.#cellsPerViewport,
      Home: () => -Infinity,
      End: () => Infinity,
    };
    const moveCursor = (key) => this.moveTo(this.cursor + offsetByKey[key]());
    const arrowKeys = ["ArrowLeft", "ArrowUp", "ArrowDown", "ArrowRight"];
    const changeZoom = (key) => this.#zoomBy(key === "-" ? -1 : 1);
    return [
      {
        keys: Object.keys(offsetByKey),
        keyLabels: arrowKeys,
        label: "Move",
        run: moveCursor,
        repeats: true,
      },
      {
        keys: ["+", "=", "-"],
        keyLabels: ["+", "−"],
        label: "Larger or smaller photos",
        run: changeZoom,
      },
    ];
  }

  get #cellsPerViewport() {
    const { columns, height } = this.#layout;
    return columns * Math.max(1, Math.floor(this.element.clientHeight / (height + GAP_PX)));
  }

  /** Return the index of the tile that contains `node`, or null. */
  getTileIndex(node) {
    const cell = node.closest(".tile");
    return cell && cell.getAttribute("aria-posinset") - 1;
  }

  moveTo(index, { scrollIntoView = true } = {}) {
    this.cursor = Math.max(0, Math.min(this.listing.visibleCount - 1, index));
    const { columns, height } = this.#layout;
    const top = Math.floor(this.cursor / columns) * (height + GAP_PX);
    const minScrollTop = top + height + 2 * PADDING_PX - this.element.clientHeight;
    if (scrollIntoView)
      this.element.scrollTop = Math.min(top, Math.max(minScrollTop, this.element.scrollTop));
    this.listbox.focus({ preventScroll: true });
    this.renderCells().then(
      () => this.element.isConnected && this.listing.savePosition(this.cursor),
    );
  }

  setSelected(indices, isSelected) {
    for (const index of indices) this.selection[isSelected ? "add" : "delete"](index);
    this.renderCells();
  }

  updateLayout() {
    const zoomLevel = getZoomLevel();
    const availableWidth = this.element.clientWidth - 2 * PADDING_PX + GAP_PX;
    const columns = Math.max(
      zoomLevel > 2 ? 1 : 2,
      Math.floor(availableWidth / (TILE_WIDTHS_PX[zoomLevel] + GAP_PX)),
    );
    const width = Math.floor(availableWidth / columns) - GAP_PX;
    const height =
      Math.round(width * HEIGHT_TO_WIDTH_RATIO) + (this.tileOptions.detailed ? 66 : 28);
    this.#layout = { columns, width, height };
    const rows = Math.ceil(this.listing.visibleCount / columns);
    this.listbox.style.height = `${rows * (height + GAP_PX) + PADDING_PX}px`;
    this.listbox.style.setProperty("--frame", `${Math.round(width * HEIGHT_TO_WIDTH_RATIO)}px`);
    if (!this.#isPositioned && width > 0) this.#restoreScrollPosition();
    this.renderCells();
  }

  renderCells() {
    const [start, stop] = this.#positionCells();
    return this.listing.loadRange(start, stop).finally(() => this.#positionCells());
  }

  #saveScrollPosition() {
    const { columns, height } = this.#layout;
    updateRoute({ top: Math.round(this.element.scrollTop / (height + GAP_PX)) * columns });
  }

  #restoreScrollPosition() {
    this.#isPositioned = true;
    // A saved index only holds while no photo before it has left the listing.
    const isUnchanged = Number(getParameter("at")) === this.cursor;
    const index = isUnchanged ? Number(getParameter("top")) : this.cursor;
    const { columns, height } = this.#layout;
    this.element.scrollTop = Math.floor(index / columns) * (height + GAP_PX);
  }

  #zoomBy(levelChange) {
    const level = Math.max(0, Math.min(TILE_WIDTHS_PX.length - 1, getZoomLevel() + levelChange));
    updateRoute({ zoom: String(level) });
    this.updateLayout();
    this.moveTo(this.cursor);
  }

  #positionCells() {
    const { columns, width, height } = this.#layout;
    if (width <= 0) return [0, 0];
    const { scrollTop, clientHeight } = this.element;
    const start = Math.floor(Math.max(0, scrollTop - PADDING_PX) / (height + GAP_PX)) * columns;
    const end = Math.ceil((scrollTop + clientHeight - PADDING_PX) / (height + GAP_PX)) * columns;
    const stop = Math.min(this.listing.visibleCount, end);
    for (const [index, cell] of this.#cells) {
      if (index >= start && index < stop) continue;
      cell.querySelector("img")?.removeAttribute("src"); // This cancels its download.
      cell.remove();
      this.#cells.delete(index);
    }
    for (let index = start; index < stop; index++) {
      const cell = this.#cells.get(index) ?? this.#createCell(index);
      cell.style.left = `${PADDING_PX + (index % columns) * (width + GAP_PX)}px`;
      cell.style.top = `${PADDING_PX + Math.floor(index / columns) * (height + GAP_PX)}px`;
      cell.style.width = `${width}px`;
      cell.style.height = `${height}px`;
      cell.setAttribute("aria-setsize", this.listing.visibleCount);
      cell.setAttribute("aria-selected", index === this.cursor);
      cell.ariaChecked = this.selection.has(index) ? "true" : null;
      const tile = this.listing.getTile(index);
      if (tile) renderTile(cell, tile, this.tileOptions);
    }
    this.listbox.setAttribute("aria-activedescendant", this.#cells.get(this.cursor)?.id ?? "");
    this.onrender?.();
    return [start, stop];
  }

  #createCell(index) {
    const cell = h("div", {
      id: `tile-${this.listing.id}-${index}`,
      class: index < this.listing.sureCount ? "tile" : "tile below-threshold",
      role: "option",
      "aria-posinset": index + 1,
    });
    const laterIndices = [...this.#cells.keys()].filter((other) => other > index);
    this.listbox.insertBefore(cell, this.#cells.get(Math.min(...laterIndices)) ?? null);
    this.#cells.set(index, cell);
    return cell;
  }
}
