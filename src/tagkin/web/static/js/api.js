// HTTP client for the JSON API. The token is read from the page's URL and never stored.

const token = new URLSearchParams(location.search).get("token") ?? "";

export function buildApiUrl(path, query = {}) {
  // With `partial`, the server answers for the photos that it has scanned so far.
  return `/api/${path}?${new URLSearchParams({ ...query, partial: true, token })}`;
}

export const buildImageUrl = (photo, size = "thumbnail") =>
  buildApiUrl(`photos/${photo}/image`, { size });

/** The server is unreachable or shutting down, or a new one on its port rejects the token. */
export class ServerUnavailableError extends Error {
  message =
    "This review has ended; your earlier decisions are kept. To go on, start tagkin again and " +
    "open the new address that it prints.";
}

/** The server has no photo, listing, step or plan with the requested id. */
export class NotFoundError extends Error {}

async function fetchJson(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (!response || [401, 503].includes(response.status)) throw new ServerUnavailableError();
  if (response.status === 204) return null;
  const body = await response.json();
  if (response.status === 404) throw new NotFoundError(body.detail);
  if (!response.ok) throw new Error(body.detail);
  return body;
}

// Slow requests take an abort `signal`, since browsers allow six connections per host.
export const getJson = (path, query, signal) => fetchJson(buildApiUrl(path, query), { signal });

export function postJson(path, body = {}, { query, signal } = {}) {
  const headers = { "Content-Type": "application/json" };
  return fetchJson(buildApiUrl(path, query), {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    signal,
  });
}
