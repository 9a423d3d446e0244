// The audit page: wrong and missing keywords, synonyms, thesaurus findings and duplicates.

import { getJson } from "../api.js";
import { createDecisionGrid } from "../decision-grid.js";
import { createNotice, h, setChildren } from "../dom.js";
import { formatNumber } from "../formatting.js";
import { createKeywordingGrid, restoreKeywordingListing } from "../keywording-grid.js";
import { Listing } from "../listing.js";
import { createLiveView } from "../live-view.js";
import { getParameter, NO_POSITION, updateRoute } from "../route.js";
import { createSegments } from "../segments.js";
import { store, subscribeToEvents } from "../store.js";
import { createOutsideList, createSynonymList } from "./keyword-findings.js";

const FINDING_KINDS = {
  wrong: ["Wrong", "These photos may have a wrong keyword. Reject removes it; accept keeps it."],
  missing: ["Missing", "These photos may lack a keyword. Accept adds it."],
  synonyms: ["Synonyms", "These may be synonyms. Keeping one replaces the other in every photo."],
  outside: ["Thesaurus", "The thesaurus lacks these keywords, so tagkin does not learn them."],
  duplicates: [
    "Duplicates",
    "Copies follow their photo. tagkin deletes none; mark them with a keyword.",
  ],
};

export function showAudit(signal) {
  // One audit serves all tabs. The server makes its listings follow decisions and merges.
  let audit = null;
  const counts = {};
  const discardAudit = () => (audit = null);
  subscribeToEvents("source", discardAudit, signal);
  const toolbar = h("header", { class: "toolbar" });

  function selectTab(tab) {
    updateRoute({ ...NO_POSITION, tab, give: null }, { push: true });
    view.reload();
  }

  function renderToolbar(selectedKind) {
    const titles = Object.entries(FINDING_KINDS)
      .filter(([kind]) => kind !== "outside" || counts.outside || kind === selectedKind)
      .map(([kind, [title]]) => [
        kind,
        [title, " ", kind in counts && h("span", { class: "count" }, formatNumber(counts[kind]))],
      ]);
    setChildren(
      toolbar,
      h("h1", { class: "visually-hidden" }, "Audit"),
      createSegments(Object.fromEntries(titles), selectedKind, selectTab),
      h("p", { class: "muted" }, FINDING_KINDS[selectedKind]?.[1]),
    );
  }

  async function loadDuplicates(childSignal, reload) {
    const { page, n_copies, is_outdated } = await getJson(
      "duplicates",
      { wait: false },
      childSignal,
    );
    counts.duplicates = n_copies;
    return {
      kind: "duplicates",
      is_outdated,
      listing: await restoreKeywordingListing(page, reload),
    };
  }

  async function load(childSignal, reload) {
    const kinds = Object.keys(FINDING_KINDS);
    const requestedKind = kinds.find((name) => name === getParameter("tab"));
    renderToolbar(requestedKind);
    // Finding duplicates decodes every photo, so it starts only on request.
    if (requestedKind === "duplicates") return loadDuplicates(childSignal, reload);
    audit ??= await getJson("audit", { wait: false }, childSignal).catch((error) => {
      if (store.status.n_tagged || childSignal.aborted) throw error;
    });
    if (!audit) return { kind: requestedKind };
    for (const name of kinds)
      if (audit[name]) counts[name] = audit[name].size ?? audit[name].length;
    const kind = requestedKind ?? kinds.find((name) => audit[name] && counts[name]) ?? "wrong";
    const { is_outdated, [kind]: findings } = audit;
    if (Array.isArray(findings)) return { kind, is_outdated, findings };
    const onexpired = () => {
      discardAudit();
      reload();
    };
    const page = await getJson(`listings/${findings.listing}`).catch(onexpired);
    return { kind, is_outdated, listing: page && (await Listing.restore(page, onexpired)) };
  }

  function render({ kind, findings, listing }, childSignal) {
    updateRoute({ tab: kind });
    renderToolbar(kind);
    if (!findings && !listing) {
      subscribeToEvents("learned", view.reload, childSignal);
      return createNotice("No keywords to check", "Duplicates needs none.");
    }
    if (!counts[kind]) return createNotice("No findings");
    if (kind === "synonyms") return createSynonymList(findings, childSignal);
    if (kind === "outside") return createOutsideList(findings, childSignal);
    if (kind === "duplicates") {
      const options = { label: "Duplicates", detailed: true };
      return createKeywordingGrid(listing, options, view.reload, childSignal);
    }
    const options = {
      label: `${FINDING_KINDS[kind][0]} keywords`,
      detailed: true,
      titledByKeyword: true,
      rangeAccepts: kind === "missing",
    };
    return createDecisionGrid(listing, options, childSignal).element;
  }

  const title = "Checking your library";
  const view = createLiveView({ title, load, render, onupdate: discardAudit }, signal);
  return [toolbar, view.element];
}
