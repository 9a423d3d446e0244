// The one store of the server's status. Pages subscribe to its events and fetch what they show:
//   status    after every poll
//   change    a decision, undo, write or refit happened, in this tab or anywhere else
//   learned   a refit has finished
//   source    the library's files have changed
//   precision the slider was released
//   overview  the keywords' counts have been fetched
//   reverted  this tab undid or redid the step that is passed to the listener

import { getJson } from "./api.js";

const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 1500;

export const store = { status: null, connectionError: "", pendingRequestCount: 0 };

const eventTarget = new EventTarget();
let pollTimer;
let latestRequestId = 0;

export const emitEvent = (name, detail) =>
  eventTarget.dispatchEvent(new CustomEvent(name, { detail }));

export function subscribeToEvents(names, listener, signal) {
  for (const name of names.split(" "))
    eventTarget.addEventListener(name, (event) => listener(event.detail), { signal });
}

function emitDifferences(previous, status) {
  if (status.version !== previous.version) emitEvent("learned");
  if (status.version !== previous.version || status.revision !== previous.revision)
    emitEvent("change");
  const { generation, n_added, n_removed, n_changed } = status.source_change;
  if (generation !== previous.source_change.generation && n_added + n_removed + n_changed > 0)
    emitEvent("source");
}

export async function refreshStatus() {
  clearTimeout(pollTimer);
  const requestId = ++latestRequestId;
  const response = await getJson("status").catch((error) => error);
  if (requestId !== latestRequestId) return;
  const previous = store.status;
  store.connectionError = response instanceof Error ? response.message : "";
  if (!store.connectionError) store.status = response;
  if (previous?.version) emitDifferences(previous, store.status);
  emitEvent("status");
  const isBusy = !store.connectionError && (response.learning || store.pendingRequestCount > 0);
  pollTimer = setTimeout(refreshStatus, isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

/** Poll the status every `BUSY_POLL_MS` until `resultPromise` settles, and return its result. */
export async function pollStatusDuring(resultPromise) {
  store.pendingRequestCount++;
  try {
    return await resultPromise;
  } finally {
    store.pendingRequestCount--;
  }
}

/** Return a promise for the first status from now on that satisfies `predicate`. */
export function waitForStatus(predicate) {
  const { promise, resolve } = Promise.withResolvers();
  const controller = new AbortController();
  subscribeToEvents("status", () => predicate(store.status) && resolve(), controller.signal);
  refreshStatus();
  return promise.then(() => controller.abort()).then(() => store.status);
}

// Browsers throttle the timers of a background tab.
document.addEventListener("visibilitychange", () => document.hidden || refreshStatus());
