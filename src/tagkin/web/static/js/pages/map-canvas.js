// The SVG keyword map, with pan and zoom.

import { createIconButton, createSvgElement, h, setChildren } from "../dom.js";
import { getParameter, updateRoute } from "../route.js";

const MARGIN = 16;
const LABEL_GAP = 3;
const MIN_LABEL_PX = 11;

export class MapCanvas {
  #groups = new Map();
  #links = createSvgElement("g");

  constructor(layout, onSelect) {
    this.layout = layout;
    for (const node of layout.nodes) {
      const { x, y, color, label, radius, font_size } = node;
      const circle = createSvgElement("circle", { cx: x, cy: y, r: radius, fill: color });
      const text = createSvgElement(
        "text",
        { x: x + radius + LABEL_GAP, y, "font-size": font_size },
        label,
      );
      this.#groups.set(
        node.keyword,
        createSvgElement("g", { onclick: () => onSelect(node.keyword) }, circle, text),
      );
    }
    const svgAttributes = {
      role: "img",
      "aria-label": "The keywords, with related ones close together",
    };
    this.svgElement = createSvgElement("svg", svgAttributes, this.#links, [
      ...this.#groups.values(),
    ]);
    this.svgElement.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.sign(event.deltaY) * 0.15), this.#toMapCoordinates(event));
    });
    this.svgElement.addEventListener(
      "pointerdown",
      (event) => (this.dragOrigin = this.#toMapCoordinates(event)),
    );
    this.svgElement.addEventListener("pointermove", (event) => {
      if (!event.buttons || !this.dragOrigin) return;
      const { x, y } = this.#toMapCoordinates(event);
      this.#updateViewBox({
        x: this.view.x + this.dragOrigin.x - x,
        y: this.view.y + this.dragOrigin.y - y,
      });
    });
    const createToolButton = (name, label, onclick) =>
      createIconButton(name, label, onclick, { class: "square", "data-repeats": true });
    const tools = [
      createToolButton("plus", "Zoom in", () => this.zoom(1.4)),
      createToolButton("minus", "Zoom out", () => this.zoom(1 / 1.4)),
      createToolButton("enlarge", "Show all", () => this.showAll()),
    ];
    this.element = h("div", { class: "map" }, this.svgElement, h("div", { class: "row" }, tools));
  }

  /** Show the URL's view, or else as much around `node` as leaves every label readable. */
  restoreView(node) {
    const [x, y, scale] = (getParameter("view") ?? "").split("_").map(Number);
    if (Number.isFinite(x + y) && scale > 0) return this.#updateViewBox({ x, y, scale });
    this.showAll();
    this.#centerNode(node);
  }

  showAll() {
    this.#updateViewBox({ x: this.layout.width / 2, y: this.layout.height / 2, scale: 1 });
  }

  /** Zoom by `factor` around the point `anchor`. */
  zoom(factor, anchor = this.view) {
    const scale = Math.max(0.5, Math.min(100, this.view.scale * factor));
    const interpolateAxis = (axis) =>
      anchor[axis] + ((this.view[axis] - anchor[axis]) * this.view.scale) / scale;
    this.#updateViewBox({ x: interpolateAxis("x"), y: interpolateAxis("y"), scale });
  }

  /** Pan by fractions of the view's width and height. */
  pan(right, down) {
    const { x, y, scale } = this.view;
    this.#updateViewBox({
      x: x + (right * this.layout.width) / scale,
      y: y + (down * this.layout.height) / scale,
    });
  }

  /** Highlight `node` and draw edges to `neighbors`. `center` also pans and zooms to it. */
  selectNode(node, neighbors, { center }) {
    this.svgElement.querySelector(".selected")?.classList.remove("selected");
    this.#groups.get(node.keyword).classList.add("selected");
    setChildren(
      this.#links,
      neighbors.map(({ x, y }) =>
        createSvgElement("line", { x1: node.x, y1: node.y, x2: x, y2: y }),
      ),
    );
    if (center) this.#centerNode(node);
  }

  #centerNode({ x, y }) {
    const smallestFontSize = Math.min(...this.layout.nodes.map((node) => node.font_size));
    const labelPx = smallestFontSize * this.svgElement.getScreenCTM().a;
    const scale = this.view.scale * Math.max(1, MIN_LABEL_PX / labelPx);
    if (scale > 1) this.#updateViewBox({ x, y, scale });
  }

  #toMapCoordinates({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svgElement.getScreenCTM().inverse());
  }

  #updateViewBox(viewChange) {
    this.view = { ...this.view, ...viewChange };
    const { x, y, scale } = this.view;
    updateRoute({ view: [x, y, scale].map((value) => value.toFixed(2)).join("_") });
    const [width, height] = [this.layout.width, this.layout.height].map(
      (length) => (length + 2 * MARGIN) / scale,
    );
    this.svgElement.setAttribute(
      "viewBox",
      [x - width / 2, y - height / 2, width, height].join(" "),
    );
  }
}
