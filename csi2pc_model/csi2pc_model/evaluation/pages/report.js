const axis = (text, more) => ({ title: { text }, gridcolor: colour("line"), zeroline: false, ...more });
const chartLayout = (more) => ({
  margin: { l: 60, r: 60, t: 10, b: 45 }, legend: { orientation: "h", y: 1, yanchor: "bottom" },
  font: { family: "system-ui, sans-serif", color: colour("quiet") }, hovermode: "x unified", ...more,
});

function showRecordings() {
  for (const body of byId("recordings").tBodies) body.hidden = body.dataset.figure !== byId("figure").value;
}

function showTimeline() {
  const timeline = report.timelines[byId("timed-recording").selectedIndex];
  const lines = [["predicted", 2.5], ["quiet", 1.2], ["shuffled", 1], ["neighbour", 1.2]];
  const traces = timeline[byId("timed-figure").value].map((y, i) => ({
    x: timeline.seconds, y, name: report.methods[i], mode: "lines", zorder: i ? 0 : 1,
    line: { color: colour(lines[i][0]), width: lines[i][1] },
  }));
  const empty = traces[0].y.every((error) => error === null);
  const annotations = empty ? [{ text: "Nobody is in view", xref: "paper", yref: "paper", showarrow: false }] : [];
  const layout = { xaxis: axis("seconds"), yaxis: axis("metres", { rangemode: "tozero" }), annotations };
  Plotly.react("timeline", traces, chartLayout(layout), plotConfig);
}

function showWorst(figure, rank) {
  const index = clouds.played + rank;
  const frame = clouds.frames[index];
  figure.querySelector("small").textContent = frame.label;
  figure.querySelector("button").onclick = () => {
    play(false);
    show(index);
    byId("player").scrollIntoView({ block: "center" });
  };
  const traces = [["room", "room", 2], ["person", "person", 3.5], ["predictedPerson", "predicted", 3.5]].map(
    ([part, name, size]) => {
      const { x, y } = decode(frame[part]);
      return { x: y, y: x, mode: "markers", marker: { color: colour(name), size } };
    });
  const [xRange, yRange] = clouds.bounds;
  Plotly.newPlot(figure.querySelector("div"), traces, chartLayout({
    showlegend: false, margin: { l: 40, r: 8, t: 8, b: 36 },
    xaxis: axis("y (m)", { range: [yRange[1], yRange[0]] }), yaxis: axis("x (m)", { range: xRange, scaleanchor: "x" }),
  }), { ...plotConfig, staticPlot: true });
}

function showTraining() {
  const curve = (key, name, more) => ({
    x: report.history.map((row) => row.step), y: report.history.map((row) => row[key]),
    name: key, mode: "lines+markers", line: { color: colour(name) }, ...more,
  });
  // The two need not be in the same units, so each has its own axis.
  Plotly.newPlot("training", [curve("training", "quiet"), curve("validation", "predicted", { yaxis: "y2" })], chartLayout({
    xaxis: axis("step"), yaxis: axis("training loss"),
    yaxis2: axis("validation", { overlaying: "y", side: "right", showgrid: false, tickmode: "auto" }),
  }), plotConfig);
}

byId("figure").onchange = showRecordings;
byId("timed-recording").onchange = byId("timed-figure").onchange = showTimeline;
showRecordings();
showTimeline();
document.querySelectorAll(".worst figure").forEach(showWorst);
if (report.history.length) showTraining();
