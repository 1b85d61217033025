// The details that only matter when something is wrong.

import { $, listFacts } from "./dom.js";

function link([name, { fresh, rate_hz, age_ms }]) {
  const silence = age_ms === null ? "not heard yet" : `silent for ${Math.ceil(age_ms / 1000)} s`;
  const words = fresh ? `${Math.round(rate_hz)} readings a second` : silence;
  return [`${name[0].toUpperCase()}${name.slice(1)} link`, words, fresh ? "good" : "bad"];
}

export function showFacts({ name, status, links }) {
  const known = (key, words) => status[key] != null && words(status[key]);
  const metres = (point) => `${point[0].toFixed(2)}, ${point[1].toFixed(2)} m`;
  listFacts($("#facts"), [
    ["Name", name],
    ["Battery", status.battery === null && "not reported"],
    ...Object.entries(links).map(link),
    ["Cameras", known("agents", (it) => it.join(", ") || "none connected"), status.agents?.length ? "good" : "bad"],
    ["Robot's node", known("connected", (it) => (it ? "connected" : "silent")), status.connected ? "good" : "bad"],
    ["Steered by", status.in_control],
    ["Late ticks", `${status.overruns} of ${status.ticks.toLocaleString("en")}`],
    ["In the picture", known("position_px", (it) => it.map(Math.round).join(", "))],
    ["On the floor", known("position_m", metres) || known("pose_m", metres)],
    ["Driven", known("driven_m", (it) => `${it.toFixed(1)} m`)],
    ["Left out", status.skipped?.join(" "), "bad"],
  ]);
}
