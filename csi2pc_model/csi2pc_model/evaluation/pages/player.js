// Plays the chosen clip in both views.

const FRAME_MS = 100;

let playing = false;

const shownClip = () => playback.clips[byId("clip").selectedIndex];

function redraw() {
  const clip = shownClip();
  const frame = clip.frames[byId("seek").valueAsNumber];
  if (!frame) return;
  const overlay = byId("overlay").checked ? [LAYERS.faintPeople] : [];
  drawView(byId("truth"), clip, frame, [LAYERS.trueRoom, LAYERS.truePeople], camera);
  drawView(byId("drawn"), clip, frame, [LAYERS.drawnRoom, ...overlay, LAYERS.drawnPeople], camera);
  byId("label").textContent = frame.label;
  byId("withheld").hidden = !frame.withheld;
  byId("withheld").textContent = `Withheld: ${frame.withheld}`;
}

function showClip(number) {
  byId("clip").selectedIndex = number;
  byId("seek").max = shownClip().frames.length - 1;
  byId("seek").value = 0;
  redraw();
}

function play(on) {
  playing = on;
  byId("play").textContent = on ? "Pause" : "Play";
}

function advance() {
  if (!playing) return;
  byId("seek").value = (byId("seek").valueAsNumber + 1) % shownClip().frames.length;
  redraw();
}

byId("play").onclick = () => play(!playing);
byId("seek").oninput = () => { play(false); redraw(); };
byId("clip").onchange = () => showClip(byId("clip").selectedIndex);
byId("overlay").onchange = redraw;
for (const [id, moveCamera] of Object.entries(BUTTONS)) byId(id).onclick = () => { moveCamera(); redraw(); };
for (const id of ["truth", "drawn"]) steerFrom(byId(id), redraw);
addEventListener("resize", redraw);

showClip(0);
play(!matchMedia("(prefers-reduced-motion)").matches);
setInterval(advance, FRAME_MS);
