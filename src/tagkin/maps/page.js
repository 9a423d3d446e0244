// Keywords are inserted only as text nodes or drawn on Bokeh's canvas, never parsed as HTML.
(async () => {
  const getElement = (id) => document.getElementById(id);
  const {
    plot: item,
    size,
    points,
    clusters,
    photos,
    leftOut,
  } = JSON.parse(getElement("data").textContent);
  const [map, searchInput, panel] = ["map", "find", "panel"].map(getElement);
  await Bokeh.embed.embed_item(item, "map");
  const getModel = (name) => Bokeh.documents[0].get_model_by_name(name);
  const { x_range: xRange, y_range: yRange } = getModel("plot");

  const foldText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const formatCount = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
  const getColor = (point) => clusters[point.cluster].color;
  const pointsByFrequency = [...points].sort((a, b) => b.n_photos - a.n_photos);
  for (const point of points) point.searchText = foldText(point.keyword);

  let selectedPoint = null;
  let highlightedPoints = []; // Labeled first; all other points are dimmed.
  let hitBoxes = []; // Clickable rectangles, in screen pixels.
  let view = { x: 0, y: 0, scale: 1 };

  function setView(x, y, scale) {
    const [dx, dy] = [map.clientWidth / scale / 2, map.clientHeight / scale / 2];
    view = { x, y, scale };
    xRange.setv({ start: x - dx, end: x + dx });
    yRange.setv({ start: y + dy, end: y - dy });
    scheduleRedraw();
  }

  function fitBounds(left, top, right, bottom) {
    const scale = Math.min(map.clientWidth / (right - left), map.clientHeight / (bottom - top));
    setView((left + right) / 2, (top + bottom) / 2, Math.min(scale, 1.4));
  }

  function fitPoints(group) {
    const getExtreme = (reducer, accessor) => group.map(accessor).reduce((a, b) => reducer(a, b));
    fitBounds(
      getExtreme(Math.min, (p) => p.x) - 60,
      getExtreme(Math.min, (p) => p.y) - 60,
      getExtreme(Math.max, (p) => p.x + p.width) + 60,
      getExtreme(Math.max, (p) => p.y) + 60,
    );
  }

  function setSourceData(name, rows, columns) {
    const entries = Object.entries(columns).map(([column, accessor]) => [
      column,
      rows.map(accessor),
    ]);
    getModel(name).data = Object.fromEntries(entries);
  }

  // No labels overlap at scale 1. When zoomed out, more frequent keywords take priority.
  function redraw() {
    const scale = map.clientWidth / (xRange.end - xRange.start);
    view = { x: (xRange.start + xRange.end) / 2, y: (yRange.start + yRange.end) / 2, scale };
    const markerScale = Math.min(Math.max(scale, 0.45), 1.3);
    const fontScale = Math.min(Math.max(scale, 0.85), 1.2);
    const highlightedSet = new Set(highlightedPoints);
    const labeledPoints = [];
    const boxes = [];
    const markerBoxes = [];
    for (const point of new Set([...highlightedPoints, ...pointsByFrequency])) {
      const [x, y] = [(point.x - xRange.start) * scale, (point.y - yRange.end) * scale];
      const [radius, halfHeight] = [point.radius * markerScale, (point.font_size * fontScale) / 2];
      const right = x + point.offset * markerScale + point.width * fontScale;
      if (right < 0 || y < -20 || x > map.clientWidth + 20 || y > map.clientHeight + 20) continue;
      const gap = scale < 0.6 ? 5 : 0;
      const box = { point, left: x - radius, right, top: y - halfHeight, bottom: y + halfHeight };
      const overlaps = (b) =>
        b.left < right + gap &&
        box.left < b.right + gap &&
        b.top < box.bottom + gap &&
        box.top < b.bottom + gap;
      if (scale >= 0.85 || !boxes.some(overlaps)) {
        boxes.push(box);
        labeledPoints.push(point);
      } else {
        markerBoxes.push({ point, left: x - 4, right: x + 4, top: y - 4, bottom: y + 4 });
      }
    }
    hitBoxes = [...boxes, ...markerBoxes];
    const getAlpha = (point) => (!highlightedPoints.length || highlightedSet.has(point) ? 1 : 0.55);
    const sharedColumns = { x: (p) => p.x, y: (p) => p.y, color: getColor };
    setSourceData("markers", points, {
      ...sharedColumns,
      size: (p) => 2 * p.radius * markerScale,
      alpha: (p) => 0.7 * getAlpha(p),
    });
    setSourceData("labels", labeledPoints, {
      ...sharedColumns,
      alpha: getAlpha,
      text: (p) => p.label,
      offset: (p) => p.offset * markerScale - 1,
      size: (p) => `${(p.font_size * fontScale).toFixed(1)}px`,
      background: (p) => (p === selectedPoint ? "#ffe98a" : "#ffffffc0"),
    });
    setSourceData("links", selectedPoint ? selectedPoint.nearest.map((row) => points[row]) : [], {
      x0: () => selectedPoint.x,
      y0: () => selectedPoint.y,
      x1: (p) => p.x,
      y1: (p) => p.y,
    });
  }

  let frameRequestId = 0;
  function scheduleRedraw() {
    cancelAnimationFrame(frameRequestId);
    frameRequestId = requestAnimationFrame(redraw);
  }

  function createElement(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function createRow(color, text, detail, onclick) {
    const swatch = createElement("i");
    swatch.style.background = color;
    return createElement(
      "button",
      { className: "row", onclick },
      swatch,
      createElement("span", {}, text),
      createElement("small", {}, detail),
    );
  }

  const createKeywordRow = (point, detail) =>
    createRow(getColor(point), point.keyword, detail, () => focusKeyword(point));

  function showPanel(point, group, ...content) {
    [selectedPoint, highlightedPoints] = [point, group];
    panel.replaceChildren(...content);
    scheduleRedraw();
  }

  function showClusters() {
    const excluded = leftOut.length
      ? ` Not on the map: ${formatCount(leftOut.length, "keyword")}.`
      : "";
    showPanel(
      null,
      [],
      createElement(
        "p",
        {},
        `${formatCount(points.length, "keyword")}; near ones are alike. Scroll to zoom, ` +
          `drag to move, and click a keyword for more.${excluded}`,
      ),
      createElement("h3", {}, "Clusters"),
      ...clusters.map((cluster, index) => {
        const group = pointsByFrequency.filter((point) => point.cluster === index);
        return createRow(cluster.color, cluster.name, `${group.length}`, () => {
          highlightedPoints = group;
          fitPoints(group);
        });
      }),
    );
  }

  function showKeyword(point) {
    const nearest = point.nearest.map((index) => points[index]);
    const images = point.samples
      .map((index) => photos[index])
      .map(({ name, webp }) =>
        createElement("img", { src: `data:image/webp;base64,${webp}`, alt: name, title: name }),
      );
    showPanel(
      point,
      [point, ...nearest],
      createElement("h2", {}, point.keyword),
      createElement("p", {}, formatCount(point.n_photos, "photo")),
      createElement("div", { className: "photos" }, ...images),
      createElement("h3", {}, nearest.length ? "Nearest keywords, by distance" : ""),
      ...nearest.map((other, index) => createKeywordRow(other, point.distances[index].toFixed(2))),
    );
  }

  function focusKeyword(point) {
    showKeyword(point);
    setView(point.x, point.y, Math.max(view.scale, 1.1));
  }

  function showSearchResults() {
    const text = foldText(searchInput.value.trim());
    if (!text) return showClusters();
    const getMatchScore = (p) => (foldText(p.label) === text) + foldText(p.label).startsWith(text);
    const matches = pointsByFrequency
      .filter((p) => p.searchText.includes(text))
      .sort((a, b) => getMatchScore(b) - getMatchScore(a));
    const excluded = leftOut.filter(([keyword]) => foldText(keyword).includes(text)).slice(0, 10);
    showPanel(
      null,
      matches,
      createElement("p", {}, `Found ${formatCount(matches.length, "keyword")}.`),
      ...matches
        .slice(0, 50)
        .map((point) => createKeywordRow(point, point.n_photos.toLocaleString("en"))),
      ...excluded.map(([keyword, reason]) =>
        createElement("p", {}, `${keyword} is not on the map: ${reason}.`),
      ),
    );
  }

  function findPointAt(event) {
    const { left, top } = map.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    return hitBoxes.find((t) => x >= t.left && x <= t.right && y >= t.top - 2 && y <= t.bottom + 2)
      ?.point;
  }

  let pointerDownEvent = null;
  map.addEventListener("pointerdown", (event) => (pointerDownEvent = event), true);
  map.addEventListener(
    "pointerup",
    (event) => {
      if (
        !pointerDownEvent ||
        Math.hypot(
          event.clientX - pointerDownEvent.clientX,
          event.clientY - pointerDownEvent.clientY,
        ) > 4
      )
        return;
      const point = findPointAt(event);
      searchInput.value = "";
      point ? showKeyword(point) : showClusters();
    },
    true,
  );
  map.addEventListener(
    "pointermove",
    (event) => {
      const point = findPointAt(event);
      map.classList.toggle("over", Boolean(point));
      map.title = point ? `${point.keyword}: ${formatCount(point.n_photos, "photo")}` : "";
    },
    true,
  );
  searchInput.oninput = showSearchResults;
  searchInput.onkeydown = (event) =>
    event.key === "Enter" &&
    searchInput.value &&
    highlightedPoints[0] &&
    focusKeyword(highlightedPoints[0]);
  getElement("in").onclick = () => setView(view.x, view.y, view.scale * 1.5);
  getElement("out").onclick = () => setView(view.x, view.y, view.scale / 1.5);
  getElement("fit").onclick = () => {
    searchInput.value = "";
    showClusters();
    // Fonts shrink less than the map does, so a large map needs extra room for labels on the right.
    fitBounds(0, 0, size[0] + Math.max(size[0] - map.clientWidth, 0) / 15, size[1]);
  };
  xRange.change.connect(scheduleRedraw);
  yRange.change.connect(scheduleRedraw);
  getElement("fit").click();
  new ResizeObserver(() => setView(view.x, view.y, view.scale)).observe(map);
})();
