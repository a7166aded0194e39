// Draws the tracks of the chosen recording.

const TRACK_COLOURS = ["#e2590b", "#1668c9", "#2a9d8f", "#8e44ad", "#b8860b", "#c2185b"];
const MOST_IN_LEGEND = 12;

function showPaths() {
  const { tracks, radios, outline, summary } = recordings[byId("recording").selectedIndex];
  const colours = tracks.map((_, number) => TRACK_COLOURS[number % TRACK_COLOURS.length]);
  const paths = tracks.map((track, number) => ({
    ...path(track, `Track ${track.id}`, colours[number], 1.6), showlegend: number < MOST_IN_LEGEND,
  }));
  const starts = {
    x: tracks.map((track) => track.x[0]), y: tracks.map((track) => track.y[0]), mode: "markers",
    marker: { color: colours, symbol: "circle-open", size: 12, line: { width: 2 } }, hoverinfo: "skip", showlegend: false,
  };
  const annotations = tracks.length ? [] : [message("Nobody was placed")];
  const traces = [dots(outlines[outline], "Room", "room", 3), ...paths, starts, radioMarks(radios)];
  plot("paths", traces, { ...mapLayout(), annotations });
  byId("summary").textContent = summary;
}

byId("recording").onchange = showPaths;
showPaths();
