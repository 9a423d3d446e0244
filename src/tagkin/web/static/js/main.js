// The hash router. A page is a function `show(signal)` that returns its elements.

import { ServerUnavailableError } from "./api.js";
import { setChildren } from "./dom.js";
import { adaptCliMessage } from "./formatting.js";
import { createNavigationBar } from "./navigation-bar.js";
import { showAudit } from "./pages/audit.js";
import { showKeywords } from "./pages/keywords.js";
import { showMap } from "./pages/map.js";
import { showPhotos } from "./pages/photos.js";
import { showSearch } from "./pages/search.js";
import { showShoots } from "./pages/shoots.js";
import { showStart } from "./pages/start.js";
import { showTeach } from "./pages/teach.js";
import { showVocabulary } from "./pages/vocabulary.js";
import { showWrite } from "./pages/write.js";
import { getParameter, readRoute, route } from "./route.js";
import { refreshStatus, store, subscribeToEvents } from "./store.js";
import { showToast } from "./toast.js";

// `requires` names the status field without which the start page is shown instead.
const PAGES = [
  { name: "keywords", title: "By keyword", key: "k", show: showKeywords, requires: "can_suggest" },
  { name: "shoots", title: "Shoots", key: "o", show: showShoots },
  { name: "photos", title: "By photo", key: "p", show: showPhotos },
  { name: "teach", title: "Teach me", key: "t", show: showTeach },
  { name: "search", title: "Search", key: "s", show: showSearch },
  { name: "map", title: "Map", key: "m", show: showMap, requires: "n_tagged" },
  { name: "audit", title: "Audit", key: "a", show: showAudit },
  { name: "vocabulary", title: "Keywords", key: "v", show: showVocabulary },
  { name: "write", title: "Write", key: "w", show: showWrite },
];

const main = document.getElementById("page");
const highlightTab = createNavigationBar(PAGES);
let pageController = new AbortController();
let currentRenderer = null;

function renderPage() {
  const page = PAGES.find((candidate) => candidate.name === route.page) ?? PAGES[0];
  const isReady = store.status?.version > 0 && (!page.requires || store.status[page.requires]);
  const renderer = isReady ? page.show : showStart;
  if (renderer === currentRenderer) return;
  currentRenderer = renderer;
  pageController.abort();
  pageController = new AbortController();
  document.title = `${page.title} · tagkin`;
  highlightTab(page);
  setChildren(main, renderer(pageController.signal));
  (main.querySelector("[autofocus]") ?? main).focus();
}

function navigate() {
  pageController.abort();
  readRoute();
  if (getParameter("theme")) document.documentElement.dataset.theme = getParameter("theme");
  currentRenderer = null;
  renderPage();
}

addEventListener("hashchange", navigate);
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ServerUnavailableError))
    return showToast(adaptCliMessage(event.reason.message), { isError: true });
  event.preventDefault();
  if (!store.connectionError) refreshStatus();
});
subscribeToEvents("status", renderPage);
navigate();
refreshStatus();
