import { element } from "./dom.js";

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The share of probes found within each rank, for a new model and for the one that was active. */
export function rankPlot(ours, theirs) {
  const x = (rank) => 36 + ((rank - 1) * 232) / (ours.ranks.length - 1);
  const y = (percent) => 148 - percent * 1.4;
  const curve = (row, name) => shape("polyline", { class: name, points: row.ranks.map((share, index) => `${x(index + 1)},${y(share)}`).join(" ") });
  const title = ours.size_px ? `${ours.size_px} px faces` : "Real small faces";
  const plot = shape(
    "svg",
    { viewBox: "0 0 280 180", role: "img", "aria-label": `${title}: found within each rank` },
    ...[0, 25, 50, 75, 100].flatMap((percent) => [
      shape("line", { x1: 36, x2: 268, y1: y(percent), y2: y(percent) }),
      shape("text", { x: 32, y: y(percent) + 4, "text-anchor": "end" }, `${percent}%`),
    ]),
    ...[1, 5, 10, 15, 20].map((rank) => shape("text", { x: x(rank), y: 162, "text-anchor": "middle" }, rank)),
    shape("text", { x: 152, y: 176, "text-anchor": "middle" }, "right person within this many candidates"),
    curve(ours, "ours"),
    curve(theirs, "theirs"),
  );
  const line = (row, className, label) => element("div", { className }, `${label}: ${row.rank1}% first (${row.rank1_interval.join(" to ")})`);
  return element("figure", {}, element("b", {}, title), plot, element("figcaption", {}, line(ours, "ours", "━ This"), line(theirs, "theirs", "╍ Active then")));
}
