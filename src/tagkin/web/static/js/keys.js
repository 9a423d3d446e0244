// Keyboard shortcuts. A binding is { keys, keyLabels, label, hint, run, repeats, global }.
// The most recently added scope takes precedence.

import { h, setChildren } from "./dom.js";

const KEY_SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };
const scopes = [];
let prefix = "";

/** Register `bindings` until `signal` aborts. A `modal` scope masks earlier non-global ones. */
export function bindKeys(bindings, signal, { modal = false } = {}) {
  if (signal?.aborted) return;
  const scope = { bindings, modal };
  scopes.push(scope);
  signal?.addEventListener("abort", () => {
    scopes.splice(scopes.indexOf(scope), 1);
    renderHints();
  });
  renderHints();
}

export function getActiveBindings() {
  const modal = scopes.findLastIndex((scope) => scope.modal);
  const bindings = scopes.flatMap((scope, depth) =>
    scope.bindings.filter((binding) => depth >= modal || binding.global).reverse(),
  );
  return bindings.reverse();
}

export function renderKeyLabels({ keys, keyLabels }) {
  const names = keyLabels ?? [keys[0].replace("Shift+", "⇧ ").replace("Mod+", "Ctrl ")];
  const formatKey = (name) => KEY_SYMBOLS[name] ?? (name.length === 1 ? name.toUpperCase() : name);
  return h(
    "span",
    { class: "key-labels" },
    names.map((name) => h("kbd", {}, formatKey(name))),
  );
}

function renderHints() {
  const hints = getActiveBindings().filter((binding) => binding.hint);
  const items = hints.map((binding) => h("span", {}, renderKeyLabels(binding), binding.hint));
  setChildren(document.getElementById("hints"), items);
}

function getKeyName(event) {
  // Use `event.code` for digits, which need Shift in many layouts, and for non-Latin letters.
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  const letter = /^[^ -~]$/.test(event.key) && /^Key([A-Z])$/.exec(event.code)?.[1];
  const rawKey = digit || letter || event.key;
  const key = rawKey.length === 1 ? rawKey.toLowerCase() : rawKey;
  const hasShift = event.shiftKey && /^([a-z1-9]|Enter)$/.test(key);
  return `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${hasShift ? "Shift+" : ""}${key}`;
}

function isHandledByControl({ target, key }) {
  if (target.matches("input[type=text], input[type=search], select")) return true;
  if (target.matches("input")) return /^(Arrow|Page|Home|End|Enter| )/.test(key);
  return target.matches("button, a, summary") && (key === "Enter" || key === " ");
}

// Prevent a clicked button from taking focus, or the next Enter would activate it again.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("button")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (!event.key || event.key === "Shift" || event.altKey || event.defaultPrevented) return;
  if (isHandledByControl(event)) return;
  const name = prefix + getKeyName(event);
  prefix = name === "g" ? "g " : "";
  const binding = getActiveBindings().find(({ keys }) => keys.includes(name));
  if (!binding) return;
  event.preventDefault();
  if (!event.repeat || binding.repeats) binding.run(name);
});
