const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const plotConfig = { displayModeBar: false, responsive: true, scrollZoom: false, plotGlPixelRatio: devicePixelRatio };

// Each view's parts of a frame, as [part, colour, size, opacity].
const views = {
  truth: [["room", "room", 1.6, 1], ["person", "person", 2.4, 1]],
  predicted: [["predictedRoom", "room", 1.6, 1], ["person", "person", 2.4, 0.25], ["predictedPerson", "predicted", 2.4, 1]],
};
let camera = { eye: { x: -1.05, y: -0.35, z: 0.6 }, center: { x: 0, y: 0, z: -0.15 } };
let shown = 0;
let playing = false;
let dragging = false;

function decode(text) {
  const steps = new Int16Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
  const axis = (k) => Float32Array.from({ length: steps.length / 3 }, (_, i) => steps[3 * i + k] * clouds.step);
  return { x: axis(0), y: axis(1), z: axis(2) };
}

function sceneLayout() {
  const spans = clouds.bounds.map(([low, high]) => high - low);
  const scene = { camera: structuredClone(camera), aspectmode: "manual", aspectratio: {}, hovermode: false };
  [..."xyz"].forEach((name, k) => {
    scene.aspectratio[name] = spans[k] / Math.max(...spans);
    scene[`${name}axis`] = { range: clouds.bounds[k], showspikes: false, zeroline: false, gridcolor: colour("line") };
  });
  return { scene, showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 }, font: { size: 10, color: colour("quiet") } };
}

function show(index) {
  const frame = clouds.frames[index];
  byId("seek").value = shown = index;
  byId("label").textContent = frame.label;
  for (const [view, parts] of Object.entries(views)) {
    const traces = parts.map(([part, name, size, opacity]) => (
      { type: "scatter3d", mode: "markers", marker: { color: colour(name), size, opacity }, ...decode(frame[part]) }
    ));
    Plotly.react(view, traces, sceneLayout(), plotConfig);
  }
}

function play(on) {
  playing = on;
  byId("play").textContent = on ? "Pause" : "Play";
}

function advance() {
  const started = performance.now();
  // Redrawing in the middle of a drag would snap the camera back.
  if (playing && !dragging) show((shown + 1) % clouds.played);
  setTimeout(() => requestAnimationFrame(advance), Math.max(10, 92 - (performance.now() - started)));
}

if (clouds.frames.length) {
  byId("seek").max = clouds.played - 1;
  byId("seek").oninput = () => { play(false); show(byId("seek").valueAsNumber); };
  byId("play").onclick = () => play(!playing);
  show(0);
  for (const view of Object.keys(views)) {
    byId(view).onpointerdown = () => { dragging = true; };
    byId(view).on("plotly_relayout", (change) => {
      camera = change["scene.camera"] ?? camera;
      show(shown);
    });
  }
  onpointerup = onpointercancel = () => setTimeout(() => { dragging = false; });
  play(!matchMedia("(prefers-reduced-motion)").matches);
  advance();
}
