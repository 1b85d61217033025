// The policy's card and the learning curves.

import { attempt, call } from "./api.js";
import { curveChart, policyChart } from "./charts.js";
import { $, html, listFacts, percent } from "./dom.js";

const TRANSFER_MS = 30000;
const MAX_POLICY_BYTES = 1536 * 1024;
const TABLES = { learning: "#1f6feb", "last good": "#d29922" };
const EPISODES = {
  navigate: ["This run: seconds lost on each trip, against a perfect driver", "trips", "Each trip adds a point."],
  sweep: ["This run: steps that swept nothing new, in each stint of choices", "stints", "A few minutes of sweeping add a point."],
};
const TRAINED = { time_ratio: "time taken, over the best possible", steps_to_80: "steps to sweep 80% of a room" };

let shown = {};
let atRest = false;

export function allowChanges(allowed) {
  atRest = allowed;
  $("#upload").disabled = !atRest;
  $("#rollback").disabled = !(atRest && shown.fallback);
}

export async function refreshPolicy() {
  const now = await call("learning");
  if (JSON.stringify(now) === JSON.stringify(shown)) return;
  shown = now;
  allowChanges(atRest);
  listFacts($("#policy"), [
    ["In use", `${now.table_sha256.slice(0, 12)} (${now.method})`],
    ["Experience", `${now.updates.toLocaleString("en")} updates`],
    ["On trial", now.trial && `${percent(now.trial.progress)} proven, ${now.trial.failures} failed`],
    ["Fallback", now.fallback?.table_sha256.slice(0, 12) ?? "none"],
    ["Damage", now.warning, "bad"],
  ]);
  $("#map").replaceChildren(...(now.map ? policyChart(now.map) : []));
  $("#curve").replaceChildren(...runCurve(now));
  $("#training").replaceChildren(...trainingCurve(now.training_curve));
}

function runCurve({ job, curve }) {
  const [caption, unit, meanwhile] = EPISODES[job] ?? EPISODES.navigate;
  if (!curve.length) return [html("figcaption", {}, `${caption}. ${meanwhile}`)];
  const series = Object.entries(TABLES).map(([table, colour]) => ({
    name: `${table} table`,
    colour,
    points: curve.filter((it) => it.table === table).map((it) => [it.episode, it.cost]),
  }));
  return curveChart(caption, unit, series);
}

function trainingCurve(curve) {
  return Object.entries(TRAINED).flatMap(([key, words]) => {
    const points = curve.map((it) => [it.episode, it[key]]).filter((point) => point.every(Number.isFinite));
    return points.length ? curveChart(`In training: ${words}`, "episodes", [{ colour: TABLES.learning, points }]) : [];
  });
}

async function change(path, method, body) {
  const changed = await call(path, { method, body, patienceMs: TRANSFER_MS });
  await refreshPolicy().catch(console.debug);
  const name = `Policy ${changed.table_sha256.slice(0, 12)}`;
  const state = changed.in_use ? `${name} is in use.` : `${name} is stored. It takes over when the robot is next idle.`;
  return [state, ...changed.exported.map((path) => `The one that made room for it is in ${path}.`)].join(" ");
}

$("#upload").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be chosen again
  if (!file) return;
  attempt("Uploading…", () => {
    if (file.size > MAX_POLICY_BYTES) throw new Error(`${file.name} is too large to be a policy. Nothing was changed.`);
    return change("policy", "PUT", file);
  });
};
$("#rollback").onclick = () => attempt("Rolling back…", () => change("rollback", "POST"));
$("#download").onclick = () =>
  attempt("Downloading…", async () => {
    const href = URL.createObjectURL(await call("policy", { as: "blob", patienceMs: TRANSFER_MS }));
    html("a", { href, download: `${$("#name").textContent}.policy` }).click();
    setTimeout(() => URL.revokeObjectURL(href), TRANSFER_MS);
    return "Downloaded.";
  });
