// A FIFO queue of decision requests, so that a range acceptance cannot overtake a rejection.
// A `subject` is { photo, stack, revision }: the photos that the user saw, and as of when.

import { postJson } from "./api.js";
import { reportRevertedStep, reportStep } from "./step-report.js";
import { emitEvent, refreshStatus, store } from "./store.js";
import { showToast } from "./toast.js";

const client = crypto.randomUUID();
let queue = Promise.resolve();
let pendingCount = 0;
let decisionCount = 0;

/** Return the number of requests so far. A response fetched under another count is stale. */
export const getDecisionCount = () => decisionCount;

/** Return a promise that resolves when all queued decisions are stored. */
export const waitForDecisions = () => queue;

/** Return a promise for the stored step, or for null if the request failed or was stale. */
function enqueueRequest(path, body, { revision, query, report = reportStep }) {
  pendingCount++;
  const action = { client, action: ++decisionCount, revision: revision ?? store.status.revision };
  queue = queue.then(async () => {
    try {
      const step = await postJson(path, body, { query: { ...action, ...query } });
      if (step.is_stale)
        throw new Error("Another tab has changed these photos or keywords. Look again.");
      report(step);
      return step;
    } catch (error) {
      showToast(`Not stored. ${error.message}`, { isError: true });
      return null;
    } finally {
      if (--pendingCount === 0) {
        emitEvent("change");
        refreshStatus();
      }
    }
  });
  return queue;
}

export function sendDecisions(subjects, keywords, accepted) {
  const decisions = subjects
    .flatMap(({ photo, stack }) => [photo, ...stack])
    .flatMap((photo) => keywords.map((keyword) => ({ photo, keyword, accepted })));
  const revision = subjects.reduce((oldest, { revision }) => Math.min(oldest, revision), Infinity);
  return enqueueRequest("decisions", decisions, { revision });
}

export const decideDownTo = ({ id, revision }, position, accepted) =>
  enqueueRequest(`listings/${id}/decisions`, { position, accepted }, { revision });

export function decideRest({ photo, stack, revision }, keywords, accepted, complete) {
  const report = (step) => step.number !== null && reportStep(step);
  const body = { keywords, accepted, complete, stack };
  return enqueueRequest(`photos/${photo}/decisions`, body, { revision, report });
}

export const clearVerdict = ({ photo, stack, revision }, keyword) =>
  enqueueRequest("reopen", { photo, keyword, stack }, { revision });

export const mergeKeywords = (keyword, into) => enqueueRequest("merge", { keyword, into }, {});

export const setExcluded = (keyword, excluded) =>
  enqueueRequest("exclusions", { keyword, excluded }, {});

/** Revert the step `number` without a message, as if it had not been made. */
export const cancelStep = (number) =>
  enqueueRequest("undo", {}, { query: { step: number }, report: () => showToast(null) });

function revertStep(path, oppositeAction) {
  const report = (step) => {
    reportRevertedStep(step, path, oppositeAction);
    if (step.number !== null) emitEvent("reverted", step);
  };
  return enqueueRequest(path, {}, { report });
}

export const undoStep = () => revertStep("undo", redoStep);

export const redoStep = () => revertStep("redo", undoStep);
