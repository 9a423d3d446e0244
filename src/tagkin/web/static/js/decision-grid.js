// The grid of every page. If its tiles have a keyword, photos are accepted and rejected by mouse
// or with Lightroom's flag keys. Otherwise the same gestures select photos.

import { cancelStep, clearVerdict, decideDownTo, sendDecisions } from "./decisions.js";
import { openDialog } from "./dialog.js";
import { Grid } from "./grid.js";
import { bindKeys } from "./keys.js";
import { createViewer } from "./viewer.js";

/** Optimistically set the verdict of `tile` (null clears it), and roll back on failure. */
async function submitVerdict(tile, verdict) {
  if (!tile?.keyword || tile.verdict === verdict) return null;
  if (!("storedVerdict" in tile)) tile.storedVerdict = tile.verdict;
  tile.verdict = verdict;
  const step = await (verdict === null
    ? clearVerdict(tile, tile.keyword)
    : sendDecisions([tile], [tile.keyword], verdict === "accepted"));
  if (step) tile.storedVerdict = verdict;
  else tile.verdict = tile.storedVerdict;
  return step;
}

/** Return the gestures for deciding. `click` returns a function that takes the click back. */
function createVerdictGestures(grid, rangeAccepts) {
  const { listing } = grid;
  const getCurrentTile = () => listing.getTile(grid.cursor);
  const decideToCursor = () => decideDownTo(listing, grid.cursor, rangeAccepts);

  function toggleVerdict(verdict) {
    const tile = getCurrentTile();
    const request = submitVerdict(tile, tile.verdict === verdict ? null : verdict);
    grid.renderCells();
    return () => request.then((step) => step?.number && cancelStep(step.number));
  }

  const createBinding = (keys, label, verdict) => ({
    keys,
    label,
    hint: verdict && label,
    run() {
      submitVerdict(getCurrentTile(), verdict);
      grid.moveTo(grid.cursor + (verdict && getCurrentTile() ? 1 : 0));
    },
  });
  const rangeLabel = `${rangeAccepts ? "Accept" : "Reject"} all down to here`;
  return {
    click: () => toggleVerdict("rejected"),
    reject: () => toggleVerdict("rejected"),
    accept: () => toggleVerdict("accepted"),
    range: decideToCursor,
    bindings: [
      { keys: [], keyLabels: ["Click"], label: "Strike out", hint: "Strike out" },
      createBinding(["x", "Delete"], "Reject", "rejected"),
      createBinding(["p"], "Accept", "accepted"),
      createBinding(["u"], "Take this verdict back", null),
      { keys: ["Enter"], label: rangeLabel, hint: rangeLabel, run: decideToCursor },
    ],
  };
}

function createSelectionGestures(grid) {
  let anchor = 0;

  function togglePhoto() {
    anchor = grid.cursor;
    grid.setSelected([anchor], !grid.selection.has(anchor));
    return togglePhoto;
  }

  function selectRange(first, last) {
    const length = Math.abs(last - first) + 1;
    grid.setSelected(
      Array.from({ length }, (_, offset) => Math.min(first, last) + offset),
      true,
    );
  }

  const selectToCursor = () => selectRange(grid.selection.size ? anchor : 0, grid.cursor);
  const selectAll = () => selectRange(0, grid.listing.visibleCount - 1);
  const selectNone = () => grid.setSelected([...grid.selection], false);
  const createBinding = (keys, label, run) => ({ keys, label, hint: label, run });
  return {
    click: togglePhoto,
    range: selectToCursor,
    selectAll,
    selectNone,
    bindings: [
      { ...createBinding(["s"], "Select", togglePhoto), keyLabels: ["Click", "s"] },
      createBinding(["Enter"], "Select all down to here", selectToCursor),
      createBinding(["a", "Mod+a"], "Select all", selectAll),
      createBinding(["Escape"], "Select none", selectNone),
    ],
  };
}

/** `options` adds `rangeAccepts` (false rejects ranges) to those of `Grid`. */
export function createDecisionGrid(listing, options, signal) {
  const { rangeAccepts = true } = options;
  const isDeciding = Boolean(listing.getTile(0)?.keyword);
  const rangeLabel = `${rangeAccepts ? "Accept" : "Reject"} to here`;
  const grid = new Grid(listing, { ...options, rangeLabel }, signal);
  const gestures = isDeciding
    ? createVerdictGestures(grid, rangeAccepts)
    : createSelectionGestures(grid);
  let cancelClick = null;

  function openViewer() {
    const onmove = (index) => (grid.cursor = index);
    const renderViewer = (viewerSignal) =>
      createViewer(listing, { start: grid.cursor, onmove, submitVerdict }, viewerSignal);
    const dialogSignal = openDialog(options.label, "overlay", renderViewer, signal);
    dialogSignal.addEventListener("abort", () => signal.aborted || grid.moveTo(grid.cursor));
  }

  grid.listbox.addEventListener("click", (event) => {
    const index = grid.getTileIndex(event.target);
    const tool = event.target.closest("[data-tool]")?.dataset.tool;
    if (index === null || !listing.getTile(index)) return;
    // The first click of a double-click has struck or selected the photo, which was not meant.
    if (event.detail === 2 && index === grid.cursor && cancelClick) {
      cancelClick();
      openViewer();
    }
    cancelClick = null;
    if (event.detail > 1) return;
    grid.moveTo(index, { scrollIntoView: false });
    if (tool === "enlarge") openViewer();
    else if (tool) gestures[tool]();
    else if (event.shiftKey) gestures.range();
    else cancelClick = gestures.click();
  });

  const viewerBinding = { keys: [" "], label: "Look closer", hint: "Look closer", run: openViewer };
  if (listing.size) bindKeys([...gestures.bindings, viewerBinding, ...grid.bindings], signal);
  return Object.assign(grid, { gestures });
}
