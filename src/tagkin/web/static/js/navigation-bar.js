// The navigation bar: page tabs, server progress, undo and help.

import { redoStep, undoStep } from "./decisions.js";
import { openDialog } from "./dialog.js";
import { createButton, createIconButton, h, setChildren } from "./dom.js";
import { adaptCliMessage, formatCount, formatNumber, getFileName } from "./formatting.js";
import { bindKeys, getActiveBindings, renderKeyLabels } from "./keys.js";
import { showLibraryDialog } from "./library-dialog.js";
import { formatProgress } from "./progress.js";
import { buildRouteHash, updateRoute } from "./route.js";
import { store, subscribeToEvents } from "./store.js";

function showHelp() {
  if (document.querySelector("dialog.help")) return;
  const rows = getActiveBindings().map((binding) =>
    h("tr", {}, h("td", {}, renderKeyLabels(binding)), h("td", {}, binding.label)),
  );
  openDialog("Keys", "help", () => h("table", {}, h("tbody", {}, rows)));
}

function formatActivity({ n_photos, n_unscanned, progress, learning }) {
  if (n_unscanned)
    return `Scanned ${formatNumber(n_photos)} of ${formatNumber(n_photos + n_unscanned)}`;
  return progress ? formatProgress(progress) : learning && "Learning…";
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  updateRoute({ theme: dataset.theme });
}

/** Render the bar, and return a function that highlights the tab of a page. */
export function createNavigationBar(pages) {
  const unwrittenBadge = h("span", { class: "badge" });
  const tabs = pages.map(({ name, title }) =>
    h("a", { href: buildRouteHash(name) }, title, name === "write" && unwrittenBadge),
  );
  const libraryButton = createButton("", showLibraryDialog, {
    class: "plain source",
    title: "About this library",
  });
  const progressLabel = h("span", { class: "activity" });
  const undoButton = createIconButton("undo", "Undo (Z)", undoStep, { "data-repeats": true });
  const redoButton = createIconButton("redo", "Redo (Shift+Z)", redoStep, { "data-repeats": true });
  const alertElement = document.getElementById("alert");
  setChildren(
    document.getElementById("bar"),
    h("span", { class: "brand" }, h("img", { src: "/static/icon.svg", alt: "" }), "tagkin"),
    h("nav", { "aria-label": "Pages" }, tabs),
    progressLabel,
    libraryButton,
    undoButton,
    redoButton,
    createIconButton("theme", "Switch between light and dark", toggleTheme),
    createIconButton("help", "Keys (?)", showHelp),
  );

  subscribeToEvents("status", () => {
    const { status, connectionError } = store;
    const errorMessage = connectionError || (status?.version ? adaptCliMessage(status.error) : "");
    if (alertElement.textContent !== errorMessage) setChildren(alertElement, errorMessage);
    if (!status) return;
    const skippedText = status.n_skipped > 0 && ` · ${formatNumber(status.n_skipped)} skipped`;
    setChildren(libraryButton, getFileName(status.source), skippedText);
    setChildren(progressLabel, !connectionError && status.version > 0 && formatActivity(status));
    setChildren(unwrittenBadge, status.n_unwritten > 0 && formatNumber(status.n_unwritten));
    unwrittenBadge.title = `${formatCount(status.n_unwritten, "photo")} with decisions to write`;
    undoButton.disabled = !status.can_undo;
    redoButton.disabled = !status.can_redo;
  });

  const navigationBindings = pages.map(({ name, title, key }) => ({
    keys: [`g ${key}`],
    keyLabels: ["g", key],
    label: `Go to ${title}`,
    run: () => (location.hash = buildRouteHash(name)),
  }));
  bindKeys([
    { keys: ["z", "Mod+z"], label: "Undo", hint: "Undo", run: undoStep, global: true },
    { keys: ["Shift+z", "Mod+Shift+z", "Mod+y"], label: "Redo", run: redoStep, global: true },
    { keys: ["?"], label: "Show the keys", hint: "All keys", run: showHelp, global: true },
    ...navigationBindings,
  ]);

  return (currentPage) => {
    for (const [index, tab] of tabs.entries()) {
      tab.ariaCurrent = pages[index] === currentPage ? "page" : null;
    }
  };
}
