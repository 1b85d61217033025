// The results of past work.

import { call } from "./api.js";
import { $, count, html, paint, percent, when } from "./dom.js";

const STATUS_LAG_MS = 2000; // a result may get here before the status that says that its work has ended

let results = [];
let outdated; // the newest result when the robot last worked, which must not pass for that work's
let wasBusy = false;
let newest = { text: undefined, sinceMs: 0 };

const kindOf = ({ outcome }) => ({ done: "good", stopped: "warn" })[outcome] ?? "bad";
const duration = (seconds) => (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

function figures({ ended, seconds, swept_m2, arrivals }) {
  const work = swept_m2 === undefined ? arrivals && count(arrivals, "arrival") : `${swept_m2.toFixed(1)} m²`;
  return [when(ended), duration(seconds), work].filter(Boolean).join(" · ");
}

// Its words and its kind, for the head of the page.
export function lastResult(busy) {
  const [last] = results;
  const text = JSON.stringify(last);
  if (text !== newest.text) newest = { text, sinceMs: performance.now() };
  if (busy && (!wasBusy || performance.now() - newest.sinceMs > STATUS_LAG_MS)) outdated = text;
  wasBusy = busy;
  return last && text !== outdated
    ? [`${last.says} ${when(last.ended)} · ${duration(last.seconds)}`, kindOf(last)]
    : null;
}

export async function refreshHistory() {
  ({ results } = await call("history"));
  paint($("#history"), results, () =>
    results.length ? results.map(entry) : [html("p", {}, "No work has ended yet.")],
  );
}

function entry(result) {
  const { says, why, rooms, estimated_coverage, charges, picture } = result;
  const title = html("b", { class: kindOf(result) }, rooms?.length ? `${says}: ${rooms.join(", ")}` : says);
  const more = [
    why,
    estimated_coverage !== undefined && `By its own map, it swept about ${percent(estimated_coverage)} of the floor.`,
    charges && `It charged ${count(charges, "time")} on the way.`,
  ];
  const summary = html("summary", {}, title, html("small", {}, figures(result)));
  const details = html("details", {}, summary, html("p", {}, more.filter(Boolean).join(" ") || "Nothing went wrong."));
  if (picture)
    details.addEventListener("toggle", () => addPicture(details, picture).catch(console.debug), { once: true });
  return details;
}

async function addPicture(details, path) {
  const src = URL.createObjectURL(await call(`history/${encodeURIComponent(path.split("/").pop())}`, { as: "blob" }));
  const picture = html("img", { src, alt: "The floor that it swept" });
  picture.onload = () => URL.revokeObjectURL(src);
  details.append(picture);
}
