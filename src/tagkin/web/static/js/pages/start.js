// The placeholder page for the first scan, a source that fails to open, or an untagged library.

import { createButton, createLinkButton, createNotice, h, setChildren } from "../dom.js";
import { adaptCliMessage, formatCount } from "../formatting.js";
import { rescanSource } from "../library-dialog.js";
import { createProgressNotice } from "../progress.js";
import { buildRouteHash } from "../route.js";
import { store, subscribeToEvents } from "../store.js";

function createUntaggedNotice({ n_photos, advice }) {
  return createNotice(
    `${formatCount(n_photos, "photo")}, and no keywords yet`,
    "tagkin learns from the keywords that you give. It picks the photos that teach it most, and " +
      "starts guessing after the first few.",
    h(
      "div",
      { class: "row" },
      createLinkButton("Keyword a whole shoot", buildRouteHash("shoots")),
      createLinkButton("Keyword the first photos", buildRouteHash("teach"), "primary"),
    ),
    h(
      "details",
      {},
      h("summary", {}, "These photos do have keywords"),
      h("p", {}, adaptCliMessage(advice)),
      createButton("Look again", rescanSource),
    ),
  );
}

export function showStart(signal) {
  const element = h("div", { class: "fill" });
  const rendererByStage = {
    scanning: () =>
      createProgressNotice(
        "Looking at your photos",
        "Each photo is read once, on this computer. If you stop, tagkin goes on from here next time.",
        signal,
      ),
    failed: (status) =>
      createNotice(
        "This library cannot be opened",
        adaptCliMessage(status.error),
        createButton("Try again", rescanSource),
      ),
    untagged: createUntaggedNotice,
  };
  let currentStage;

  function updateStage() {
    const { status } = store;
    const stage = status?.version ? "untagged" : status?.error ? "failed" : "scanning";
    if (stage !== currentStage) setChildren(element, rendererByStage[stage](status));
    currentStage = stage;
  }

  subscribeToEvents("status", updateStage, signal);
  updateStage();
  return element;
}
