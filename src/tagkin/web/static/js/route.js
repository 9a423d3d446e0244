// The view's state, which is kept in the URL's fragment as `#page?name=value&…`.

const DEFAULT_PRECISION = 0.8;
// Browsers limit the rate of history updates, which a held arrow key would exceed.
const MIN_WRITE_INTERVAL_MS = 100;

/** The parameters that locate the user in a listing. Pass it to `updateRoute` to clear them. */
export const NO_POSITION = { cursor: null, at: null, top: null, all: null };

export const route = { page: "", parameters: new URLSearchParams() };

let currentHash = "";
let writeTimer = null;

export const getParameter = (name) => route.parameters.get(name);

export const buildRouteHash = (page, query = {}) =>
  `#${page}?${new URLSearchParams(query)}`.replace(/\?$/, "");

export function getPrecision() {
  const precision = Number(getParameter("precision"));
  return precision >= 0.5 && precision <= 0.99 ? precision : DEFAULT_PRECISION;
}

/** Read the URL. Preferences carry over from the previous route, and Back keeps the theme. */
export function readRoute() {
  const [page, query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query);
  for (const name of ["precision", "zoom", "theme"]) {
    if (getParameter(name) && (name === "theme" || !parameters.has(name)))
      parameters.set(name, getParameter(name));
  }
  Object.assign(route, { page, parameters });
  currentHash = location.hash;
  writeRoute("replaceState");
}

function writeRoute(method) {
  // If the fragment differs, a navigation has happened whose `hashchange` event is still due.
  const hash = buildRouteHash(route.page, route.parameters);
  if (location.hash !== currentHash || hash === (currentHash || "#")) return;
  history[method](null, "", hash);
  currentHash = location.hash;
}

/** Set parameters without rendering. An empty value deletes one; `push` adds a history entry. */
export function updateRoute(changes, { push = false } = {}) {
  if (push) writeRoute("replaceState");
  for (const [name, value] of Object.entries(changes)) {
    if (value) route.parameters.set(name, value);
    else route.parameters.delete(name);
  }
  if (push) return writeRoute("pushState");
  if (writeTimer !== null) return;
  writeRoute("replaceState");
  writeTimer = setTimeout(() => {
    writeTimer = null;
    writeRoute("replaceState");
  }, MIN_WRITE_INTERVAL_MS);
}
