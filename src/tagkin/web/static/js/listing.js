// A client-side cache of a server listing, whose pages are fetched on demand.

import { getJson, NotFoundError } from "./api.js";
import { getDecisionCount, waitForDecisions } from "./decisions.js";
import { getParameter, updateRoute } from "./route.js";

const PAGE_SIZE = 60;

export class Listing {
  #pages = new Map();
  #pageRequests = new Map();
  #onexpired;

  /** The index of the photo that the URL names, or null. */
  savedIndex = null;

  /** Return a listing at the URL's position. `onexpired` must open a replacement. */
  static async restore(firstPage, onexpired) {
    const listing = new Listing(firstPage, onexpired);
    const photo = getParameter("cursor");
    if (photo) listing.savedIndex = await getJson(`listings/${listing.id}/position`, { photo });
    if (getParameter("all")) listing.visibleCount = listing.size;
    if (listing.savedIndex >= listing.visibleCount) listing.savedIndex = null;
    return listing;
  }

  constructor(firstPage, onexpired) {
    this.id = firstPage.listing;
    this.size = firstPage.size;
    this.sureCount = firstPage.n_sure;
    /** The number of photos displayed. Those below the precision are displayed on request. */
    this.visibleCount = firstPage.n_sure;
    this.initialRevision = firstPage.revision;
    this.#onexpired = onexpired;
    this.#storePage(0, firstPage);
    this.#pageRequests.set(0, Promise.resolve());
  }

  /** Return the tile at `index`, or undefined if it is not loaded. */
  getTile(index) {
    return this.#pages.get(Math.floor(index / PAGE_SIZE))?.[index % PAGE_SIZE];
  }

  savePosition(index) {
    updateRoute({ cursor: this.getTile(index)?.photo, at: index });
  }

  /** Fetch the missing or invalidated pages for the index range [`start`, `stop`). */
  loadRange(start, stop) {
    const requests = [];
    for (let page = Math.floor(start / PAGE_SIZE); page * PAGE_SIZE < stop; page++) {
      if (!this.#pageRequests.has(page)) this.#pageRequests.set(page, this.#fetchPage(page));
      requests.push(this.#pageRequests.get(page));
    }
    return Promise.all(requests);
  }

  /** Mark all pages as stale. Their tiles remain available until they are fetched again. */
  invalidatePages() {
    this.#pageRequests.clear();
  }

  /** Return a promise for `{ n_undecided, expected_wrong }`, or for null if it has expired. */
  fetchCounts() {
    return this.#fetchJson(`listings/${this.id}/counts`);
  }

  async #fetchJson(path, query) {
    await waitForDecisions();
    try {
      return await getJson(path, query);
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      this.#onexpired?.();
      this.#onexpired = null;
      return null;
    }
  }

  async #fetchPage(page) {
    const decisionCount = getDecisionCount();
    const query = { start: page * PAGE_SIZE, count: PAGE_SIZE };
    const response = await this.#fetchJson(`listings/${this.id}`, query);
    // Discard a stale response, which would overwrite an optimistic verdict.
    if (response && (decisionCount === getDecisionCount() || !this.#pages.has(page)))
      this.#storePage(page, response);
  }

  #storePage(page, { tiles, revision }) {
    this.revision = revision;
    this.#pages.set(
      page,
      tiles.map((tile) => ({ ...tile, revision })),
    );
  }
}
