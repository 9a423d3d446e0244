// Helpers for requests and lifetimes that overlap.

/** Wrap `loadResult` to render only its latest call's result, and none after `signal` aborts. */
export function createLatestOnlyLoader(loadResult, renderResult, signal) {
  let latestCallId = 0;
  return async (...args) => {
    const callId = ++latestCallId;
    const response = await loadResult(...args);
    if (callId === latestCallId && !signal.aborted) renderResult(response);
  };
}

/** Return a factory of child signals of `signal`. Each call aborts the previous child. */
export function createSignalFactory(signal) {
  let controller;
  signal.addEventListener("abort", () => controller?.abort());
  return () => {
    controller?.abort();
    controller = new AbortController();
    if (signal.aborted) controller.abort();
    return controller.signal;
  };
}
