// A card with the planned or written changes to files.

import { h } from "./dom.js";
import { adaptCliMessage, createKeywordLabel, formatCount, formatNumber } from "./formatting.js";
import { store } from "./store.js";

const toRelativePath = (path) =>
  path.startsWith(store.status.source) ? path.slice(store.status.source.length + 1) : path;

// `items` are [field, value] pairs. A value that several fields share is listed once.
function renderFieldValues(label, items) {
  const groups = Map.groupBy(items, ([, value]) => value);
  const describe = ([value, pairs]) => `${value} (${pairs.map(([field]) => field).join(", ")})`;
  const text = `${label}: ${[...groups].map(describe).join("; ")}`;
  return items.length > 0 && h("p", { class: "muted" }, text);
}

function renderChangeRow({ file, added, removed, confirmed, unconfirmed, copied, dropped }) {
  const renderChips = (keywords, kind, sign) =>
    keywords.map((keyword) =>
      h("li", { class: `chip ${kind}` }, sign, createKeywordLabel(keyword)),
    );
  const newlyUnconfirmed = unconfirmed.filter((keyword) => !added.includes(keyword));
  const chips = [
    renderChips(added, "accepted", "+"),
    renderChips(removed, "removed", "−"),
    renderChips(confirmed, "", "confirm"),
    renderChips(newlyUnconfirmed, "unconfirmed", "unconfirm"),
  ];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, toRelativePath(file)),
    h(
      "td",
      {},
      h("ul", { class: "chips" }, chips),
      renderFieldValues("Also writes", copied),
      renderFieldValues("Also removes", dropped),
    ),
  );
}

function renderWarnings({ changes }) {
  const groups = Map.groupBy(
    changes.filter((change) => change.warning),
    (change) => change.warning,
  );
  return [...groups].map(([warning, [{ file }, ...others]]) => {
    const suffix = others.length ? ` and ${formatCount(others.length, "more file")}` : "";
    const files = h("b", {}, `${toRelativePath(file)}${suffix}`);
    return h("p", { class: "steps" }, files, `: ${adaptCliMessage(warning)}`);
  });
}

const renderOverflowNote = (count, listed) =>
  count > listed.length &&
  h("p", { class: "muted" }, `And ${formatNumber(count - listed.length)} more.`);

function renderExclusions({ excluded }) {
  const chips = excluded.map((keyword) => h("li", { class: "chip" }, createKeywordLabel(keyword)));
  const text =
    "Excluded from learning. Files keep these keywords, and tagkin suggests them no more:";
  return (
    chips.length > 0 && [
      h("p", { class: "muted" }, text),
      h("ul", { class: "chips", "aria-label": "Excluded from learning" }, chips),
    ]
  );
}

function renderDetails(title, isOpen, ...content) {
  return h("details", { open: isOpen }, h("summary", {}, title), content);
}

/** `summary` is a `ChangeSummary`. The files of an outcome, which has no plan, are collapsed. */
export function renderChangeReport(title, summary, ...actions) {
  const { n_files, n_added, n_removed, n_skipped, steps, changes } = summary;
  const skippedItems = summary.skipped.map(({ path, reason }) =>
    h("li", {}, h("b", {}, toRelativePath(path)), `: ${adaptCliMessage(reason)}`),
  );
  const rows = h("tbody", {}, changes.map(renderChangeRow));
  return h(
    "section",
    { class: "card stack" },
    h("h2", { "aria-live": "polite" }, title),
    n_files > 0 && steps && h("p", { class: "steps" }, adaptCliMessage(steps)),
    renderWarnings(summary),
    n_skipped > 0 &&
      renderDetails(
        `${formatCount(n_skipped, "file")} skipped`,
        !n_files,
        h("ul", { class: "notes" }, skippedItems),
        renderOverflowNote(n_skipped, skippedItems),
      ),
    renderExclusions(summary),
    h("div", { class: "row" }, actions),
    n_files > 0 &&
      renderDetails(
        `${formatCount(n_added, "keyword")} added, ${formatNumber(n_removed)} removed`,
        summary.plan !== null,
        h("table", { class: "changes", "aria-label": "Changes" }, rows),
        renderOverflowNote(n_files, changes),
      ),
  );
}
