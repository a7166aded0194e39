// The report's charts, tables and worst frames.

const METHOD_LINES = [["drawn", 2.5], ["quiet", 1.2], ["shuffled", 1], ["neighbour", 1.2]];
const ERROR_COLOURS = [[0, "#fff3d6"], [0.35, "#f9b25c"], [1, "#a11212"]];

const shownRecording = () => report.recordings[byId("recording").selectedIndex];

// A heat map needs every row and column, also those with no square in them.
function errorSquares(squares) {
  const steps = (values) => {
    const [low, high] = [Math.min(...values) - report.square, Math.max(...values) + report.square];
    return Array.from({ length: Math.round((high - low) / report.square) + 1 }, (_, i) => low + i * report.square);
  };
  const [x, y] = [steps(squares.map((square) => square.x)), steps(squares.map((square) => square.y))];
  const byPlace = new Map(squares.map((square) => [`${square.x} ${square.y}`, square]));
  const grid = (key) => y.map((row) => x.map((column) => byPlace.get(`${column} ${row}`)?.[key] ?? null));
  return {
    type: "heatmap", x, y, z: grid("error"), customdata: grid("frames"), hoverongaps: false,
    hovertemplate: "%{z:.2f} m over %{customdata} frames<extra></extra>",
    zmin: 0, zmax: Math.max(0.5, ...squares.map((square) => square.error)), colorscale: ERROR_COLOURS,
    colorbar: { ticksuffix: " m", thickness: 12, outlinewidth: 0 },
  };
}

function showMaps() {
  const recording = shownRecording();
  const room = report.rooms[recording.room];
  const outline = dots(room.outline, "Room", "room", 3);
  const paths = [
    path(recording.people, "True people", colour("faint"), 4),
    path(recording.tracks, "From WiFi", colour("drawn"), 1.2),
  ];
  plot("tracks", [outline, ...paths, radioMarks(recording.radios)], mapLayout());

  const squares = room.squares.length ? [errorSquares(room.squares)] : [];
  const annotations = room.squares.length ? [] : [message("Nobody is in view")];
  const trained = dots(room.trained, "People in training", "neighbour", 3);
  plot("errors", [...squares, { ...outline }, trained, radioMarks(recording.radios)], { ...mapLayout(), annotations });
  byId("no-radios").hidden = recording.radios.x.length > 0;
}

function showTimeline() {
  const { timeline, people } = shownRecording();
  const key = byId("timed-figure").value;
  if (!key) return;
  const traces = timeline[key].map((y, method) => {
    const [colourName, width] = METHOD_LINES[method];
    return {
      x: timeline.seconds, y, name: report.methods[method], mode: "lines", line: { color: colour(colourName), width },
      zorder: method === 0 ? 1 : 0,
      connectgaps: key === "chamfer_m", // only some frames have it
    };
  });
  const withheld = timeline.seconds.filter((_, i) => timeline.withheld[i] > 0);
  traces.push(dots({ x: withheld, y: withheld.map(() => 0), cliponaxis: false }, "Withheld", "ink", 6));
  const measured = traces[0].y.some((error) => error !== null);
  const absent = people.x.some((x) => x !== null) ? "This recording has no 3D scan of anyone" : "Nobody is in view";
  plot("timeline", traces, {
    xaxis: axis("time (s)"), yaxis: axis("error (m)", { rangemode: "tozero" }), hovermode: "x unified",
    annotations: measured ? [] : [message(absent)],
  });
  byId("timed-meaning").textContent = byId("timed-figure").selectedOptions[0].dataset.meaning;
  byId("timed-recording").textContent = `in ${byId("recording").value}, as chosen above`;
}

function showWorstFrames() {
  document.querySelectorAll(".worst figure").forEach((figure, rank) => {
    const worst = report.worst[rank];
    const clip = playback.clips[worst.clip];
    const frame = clip.frames[worst.frame];
    figure.querySelector("small span").textContent = frame.label;
    const layers = [LAYERS.trueRoom, LAYERS.truePeople, LAYERS.drawnPeople];
    drawView(figure.querySelector("canvas"), clip, frame, layers, CAMERA_ABOVE);
    figure.querySelector("button").onclick = () => {
      showClip(worst.clip);
      play(true);
      byId("player").scrollIntoView({ block: "center" });
    };
  });
}

function showRecordingsTable() {
  for (const body of byId("recordings").tBodies) body.hidden = body.dataset.figure !== byId("figure").value;
  byId("figure-meaning").textContent = byId("figure").selectedOptions[0].dataset.meaning;
}

function showTraining() {
  const curve = (key, name, colourName, yaxis) => ({
    x: report.history.map((check) => check.step), y: report.history.map((check) => check[key]),
    name, yaxis, mode: "lines+markers", line: { color: colour(colourName) },
  });
  const traces = [curve("training", "Training loss", "quiet", "y")];
  const validated = report.history.some((check) => "validation" in check);
  if (validated) traces.push(curve("validation", "Validation error", "drawn", "y2"));
  const { step } = report.kept;
  plot("training", traces, {
    xaxis: axis("training steps"),
    yaxis: axis("training loss (no unit)"),
    yaxis2: axis("validation error (m)", {
      overlaying: "y", side: "right", showgrid: false, tickmode: "auto", visible: validated,
    }),
    shapes: [{ type: "line", x0: step, x1: step, yref: "paper", y0: 0, y1: 1, line: { dash: "dot", width: 1.5 } }],
    annotations: [{ text: "These weights were kept", x: step, yref: "paper", y: 0.9, ax: -90, ay: 0, bgcolor: "white" }],
    margin: { l: 56, r: 60, t: 10, b: 50 }, showlegend: true, hovermode: "x unified",
  });
}

byId("recording").onchange = () => { showMaps(); showTimeline(); };
byId("timed-figure").onchange = showTimeline;
byId("figure").onchange = showRecordingsTable;
addEventListener("resize", showWorstFrames);
showMaps();
showTimeline();
showWorstFrames();
showRecordingsTable();
if (report.history.length) showTraining();
