// What must happen in the browser itself: its history, its file dialog, and the pointer on a chart.
const kernelfit = {
  start(uploader, tab) {
    history.replaceState(null, "", `#${tab}`);
    addEventListener("hashchange", () => emitEvent("visited", location.hash.slice(1)));
    // Left to itself, the browser would leave the page to show a dropped file.
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      getElement(uploader).$refs.qRef.addFiles([event.dataTransfer.files[0]]);
    });
  },

  visit(tab) {
    if (location.hash === `#${tab}`) return;
    history.pushState(null, "", `#${tab}`);
    scrollTo(0, 0);
  },

  pick(uploader) {
    getElement(uploader).$refs.qRef.pickFiles();
  },

  // What is still being worked out above or below it may yet move it, so it is followed until the page is at rest.
  reveal(name) {
    let isFollowing = true;
    const stop = () => (isFollowing = false);
    for (const type of ["wheel", "pointerdown", "keydown", "touchstart"]) addEventListener(type, stop, { once: true });
    const follow = (tries) => {
      if (!isFollowing) return;
      const element = document.querySelector(`.${name}`);
      if (element) {
        element.tabIndex = -1;
        element.focus({ preventScroll: true });
        element.scrollIntoView({ block: "start" });
      }
      const left = document.querySelector(".pending") ? tries : tries - 1;
      if (left) setTimeout(follow, 60, left);
    };
    follow(3);
  },

  tick(value) {
    const size = Math.abs(value);
    const rounded = Number(value.toPrecision(12));
    return size && (size < 1e-4 || size >= 1e7) ? rounded.toExponential().replace("e+", "e") : String(rounded);
  },

  clock(seconds) {
    const two = (part) => String(Math.floor(part)).padStart(2, "0");
    const rest = Number((seconds % 60).toFixed(3));
    return `${Math.floor(seconds / 3600)}:${two((seconds / 60) % 60)}:${rest < 10 ? "0" : ""}${rest}`;
  },

  polygon({ itemPayload }, api) {
    const points = itemPayload.data.map((point) => api.coord(point));
    return { type: "polygon", shape: { points }, style: { fill: api.visual("color"), opacity: itemPayload.opacity } };
  },

  amend(changes) {
    for (const [id, own] of Object.entries(changes)) {
      const element = getElement(Number(id));
      if (!element) continue;
      // They wait in order for a chart that is still being set up.
      (element.waiting ??= []).push(own);
      const apply = () => {
        if (element.unmounted) return;
        if (!element.chart?.getModel()) return setTimeout(apply, 10);
        for (const each of element.waiting.splice(0)) element.chart.setOption(each);
      };
      apply();
    }
  },

  // The chart forgets with each new drawing that a drag is to zoom.
  zoomByDragging(id) {
    const chart = getElement(id)?.chart;
    if (!chart || chart.zoomingModel === chart.getModel()) return;
    chart.zoomingModel = chart.getModel();
    chart.dispatchAction({ type: "takeGlobalCursor", key: "dataZoomSelect", dataZoomSelectActive: true });
  },

  zoom(id, factor) {
    const chart = getElement(id).chart;
    const batch = chart.getOption().dataZoom.map(({ id: dataZoomId, start, end }) => {
      const [middle, half] = [(start + end) / 2, ((end - start) / 2) * factor];
      return { dataZoomId, start: Math.max(middle - half, 0), end: Math.min(middle + half, 100) };
    });
    chart.dispatchAction({ type: "dataZoom", batch });
  },

  save(id, name) {
    download(getElement(id).chart.getDataURL({ pixelRatio: 2, backgroundColor: "#fff" }), name, "", "");
  },

  // Gives the place under a pressed pointer, as a value of the horizontal axis.
  drag(id, event, emit) {
    if (event.buttons !== 1) return;
    if (event.type === "pointerdown") event.currentTarget.setPointerCapture(event.pointerId);
    else if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const chart = getElement(id).chart;
    emit(chart.convertFromPixel({ xAxisIndex: 0 }, event.clientX - chart.getDom().getBoundingClientRect().left));
  },
};
