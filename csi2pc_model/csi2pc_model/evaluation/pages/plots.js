// What all of the Plotly charts share. They have no toolbar, since it offers to upload the chart.

const PLOT_CONFIG = { displayModeBar: false, responsive: true };

const axis = (text, more) => ({ title: { text }, gridcolor: colour("line"), zeroline: false, ...more });
const message = (text) => ({ text, xref: "paper", yref: "paper", x: 0.5, y: 0.5, showarrow: false });
const mapLayout = () => ({ xaxis: axis("x (m)"), yaxis: axis("y (m)", { scaleanchor: "x" }), showlegend: true });

function plot(id, traces, layout) {
  const shared = {
    margin: { l: 56, r: 16, t: 10, b: 50 },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    font: { family: "system-ui, sans-serif", color: colour("quiet") },
  };
  Plotly.react(id, traces, { ...shared, ...layout }, PLOT_CONFIG);
}

function dots(points, name, colourName, size) {
  return { ...points, name, mode: "markers", marker: { color: colour(colourName), size }, hoverinfo: "skip" };
}

function path({ x, y, seconds }, name, color, width) {
  return {
    x, y, name, mode: "lines+markers", line: { color, width }, marker: { color, size: 2 },
    customdata: seconds, hovertemplate: "(%{x} m, %{y} m) at %{customdata} s",
  };
}

function radioMarks(radios) {
  return {
    ...radios, name: "Radios", mode: "markers+text", cliponaxis: false, hoverinfo: "x+y",
    textposition: radios.text.map((name) => (name === "transmitter" ? "bottom center" : "top center")),
    marker: { color: colour("ink"), symbol: "triangle-up", size: 12 },
  };
}
