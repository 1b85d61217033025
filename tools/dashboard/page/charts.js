// The learning curves, and the picture of the policy.

import { html, legendItems, svg } from "./dom.js";

const WIDTH = 340;
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const brief = (value) => Number(value.toPrecision(3)).toLocaleString("en");
const legend = (key) => html("div", { class: "legend" }, ...legendItems(key));

function chart(caption, height, parts) {
  const attributes = { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": caption };
  return [html("figcaption", {}, caption), svg("svg", attributes, ...parts)];
}

// The points are [[x, y], ...].
export function curveChart(caption, unit, points) {
  const [left, right, top, bottom] = [40, WIDTH - 6, 8, 100];
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [first, last] = [Math.min(...xs), Math.max(...xs)];
  const step = 10 ** Math.floor(Math.log10(Math.max(...ys.map(Math.abs)) || 1));
  const low = step * Math.floor(Math.min(0, ...ys) / step);
  const high = Math.max(step * Math.ceil(Math.max(0, ...ys) / step), low + step);
  const across = (x) => left + ((right - left) * (x - first)) / (last - first || 1);
  const up = (y) => bottom - ((bottom - top) * (y - low)) / (high - low);
  const grid = [low, (low + high) / 2, high].flatMap((y) => [
    svg("line", { x1: left, x2: right, y1: up(y), y2: up(y) }),
    label(left - 5, up(y) + 4, "end", brief(y)),
  ]);
  const placed = points.map(([x, y]) => [across(x), up(y)]);
  const dots = placed.length > 60 ? [] : placed.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 }));
  const ends = [
    label(left, 116, "start", first.toLocaleString("en")),
    label(right, 116, "end", last.toLocaleString("en")),
  ];
  const line = svg("polyline", { points: placed.join(" ") });
  return chart(caption, 120, [...grid, line, ...dots, ...ends, label((left + right) / 2, 116, "middle", unit)]);
}

export function policyChart({ caption, cells, key, across, down }) {
  const [left, bottom] = [down.length ? 40 : 0, 120];
  const [wide, high] = [(WIDTH - left) / cells[0].length, bottom / cells.length];
  const boxes = cells.flatMap((row, y) =>
    row.map((action, x) => {
      const [name, fill] = key[action] ?? ["not learned yet", "#8883"];
      const box = { x: left + x * wide, y: y * high, width: wide - 1, height: high - 1, fill };
      return svg("rect", box, svg("title", {}, name));
    }),
  );
  const labels = [
    ...across.map((text, at) => label(left + (at * (WIDTH - left)) / 2, 134, ["start", "middle", "end"][at], text)),
    ...down.flatMap((text, at) =>
      text
        .split(" ")
        .map((word, line, words) => label(left - 5, 10 + 12 * line + at * (bottom - 12 * words.length), "end", word)),
    ),
  ];
  const fromTheLeft = new Set(cells[0].flatMap((_, x) => cells.map((row) => key[row[x]])).filter(Boolean));
  return [...chart(caption, 138, [...boxes, ...labels]), legend([...fromTheLeft])];
}
