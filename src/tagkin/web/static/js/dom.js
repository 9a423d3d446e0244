// DOM builders. They never parse HTML, so keywords and file names cannot inject markup.

function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  setChildren(element, children);
  return element;
}

/** Replace the children of `element`. Arrays are flattened, and falsy values omitted. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

/** Create an HTML element. The name is the hyperscript convention. */
export function h(tag, attributes = {}, ...children) {
  return initializeElement(document.createElement(tag), attributes, children);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  return initializeElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

const ICON_PATHS = {
  accept: "M4 12.5l5 5L20 6.5",
  reject: "M6 6l12 12M18 6L6 18",
  enlarge: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 010 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 000 10h3",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 8h8M12 12h9M12 16h8",
  help: "M12 3a9 9 0 100 18 9 9 0 000-18zM9.5 9.5a2.5 2.5 0 114 2c-1 .7-1.5 1.2-1.5 2.3M12 17v.1",
};

export function createIcon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return createSvgElement("svg", attributes, createSvgElement("path", { d: ICON_PATHS[name] }));
}

export function createButton(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export function createIconButton(name, label, onclick, attributes = {}) {
  const defaults = { class: "plain square", title: label, "aria-label": label };
  return createButton(createIcon(name), onclick, { ...defaults, ...attributes });
}

export function createLinkButton(label, href, className = "") {
  return h("a", { class: `button ${className}`, href }, label);
}

/** Return a labeled checkbox or radio button. */
export function createOption(type, attributes, title, text) {
  const input = h("input", { type, ...attributes });
  return h("label", { class: "option" }, input, h("span", {}, title, text && h("small", {}, text)));
}

export function createToolbar(title, text, ...controls) {
  const heading = h(
    "div",
    { class: "heading" },
    h("h1", {}, title),
    h("p", { class: "muted" }, text),
  );
  return h("header", { class: "toolbar" }, heading, controls);
}

/** Return a centered message to display instead of content. */
export function createNotice(title, text, ...children) {
  return h("div", { class: "notice" }, h("h2", {}, title), text && h("p", {}, text), children);
}

/** Call `renderContent`, then refocus the control in `container` with the same `data-id`. */
export function renderWithFocusRestored(container, renderContent) {
  const focusedElement = container.contains(document.activeElement) && document.activeElement;
  renderContent();
  if (!focusedElement || focusedElement.isConnected) return;
  const controls = [...container.querySelectorAll("[data-id]")];
  const replacement = controls.find((control) => control.dataset.id === focusedElement.dataset.id);
  (replacement ?? container.closest("[tabindex]"))?.focus({ preventScroll: true });
}
