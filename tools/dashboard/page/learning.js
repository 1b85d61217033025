// What the robot has learned, and its policy.

import { call, callOnce } from "./api.js";
import { showButtons } from "./buttons.js";
import { curveChart, policyChart } from "./charts.js";
import { $, html, listFacts, paint, percent, when, write } from "./dom.js";
import { attempt } from "./orders.js";

const TRANSFER_MS = 30000;
const MAX_POLICY_BYTES = 1536 * 1024;
const NEWS_MS = 24 * 3600 * 1000;
const TRAINED = { time_ratio: "time taken, over the best possible", steps_to_80: "steps to sweep 80% of a room" };

let shown = null;

const named = ({ name, flashed }) => (flashed ? `${name}, since ${when(flashed)}` : name);
const verdictOf = ({ name, at, failure }) =>
  failure ? `The policy ${name} ${failure}, and was taken out ${when(at)}.` : `${name} passed its trial ${when(at)}.`;

// For the map, on the day that it happened.
export function failedTrial() {
  const verdict = shown?.verdict;
  return verdict?.failure && Date.now() - new Date(verdict.at) < NEWS_MS ? verdictOf(verdict) : null;
}

export function showPolicyButtons(why, robotName) {
  const fallback = shown?.fallback;
  const back = () => attempt("Rolling back…", () => change(`rollback?to=${fallback.id}`, "POST"));
  showButtons($("#policy-buttons"), [
    { label: "Upload", why, run: () => $("#file").click() },
    { label: "Download", run: () => attempt("Downloading…", () => download(robotName)) },
    {
      label: fallback ? `Roll back to ${fallback.name}` : "Roll back",
      twice: true,
      why: fallback ? why : "There is no earlier policy to go back to.",
      run: back,
    },
  ]);
}

export async function refreshLearning() {
  const { learned, record, trial, fallback, verdict, updates, warning, map, training_curve } = (shown =
    await call("learning"));
  paint($("#learned"), learned, () =>
    (learned.length ? learned : ["Nothing of this place yet."]).map((it) => html("li", {}, it)),
  );
  write($("#verdict"), record.verdict);
  const points = record.values.map((value, at) => [at + 1, value]);
  paint($("#record"), points, () =>
    points.length > 1 ? curveChart(`Each ${record.noun}: ${record.measure}`, `${record.noun}s`, points) : [],
  );
  listFacts($("#policy"), [
    ["In use", named(shown)],
    ["Experience", `${updates.toLocaleString("en")} updates`],
    ["On trial", trial && `${percent(trial.progress)} proven, ${trial.failures} failed`],
    ["Last trial", verdict && verdictOf(verdict), verdict?.failure ? "bad" : "good"],
    ["Fallback", fallback ? fallback.name : "none"],
    ["Damage", warning, "bad"],
  ]);
  paint($("#policy-map"), map, () => (map ? policyChart(map) : []));
  paint($("#training"), training_curve, trainingCurve);
}

function trainingCurve(curve) {
  return Object.entries(TRAINED).flatMap(([key, words]) => {
    const points = curve.map((it) => [it.episode, it[key]]).filter((point) => point.every(Number.isFinite));
    return points.length ? curveChart(`In training: ${words}`, "episodes", points) : [];
  });
}

async function change(path, method, body) {
  const changed = await callOnce(path, path, { method, body, patienceMs: TRANSFER_MS });
  await refreshLearning();
  const state = changed.in_use
    ? `${shown.name} is in use.`
    : `${shown.name} is stored. It takes over when the robot is next idle.`;
  return [`The policy ${state}`, ...changed.exported.map((it) => `The one that made room for it is in ${it}.`)].join(
    " ",
  );
}

async function download(robotName) {
  const href = URL.createObjectURL(await call("policy", { as: "blob", patienceMs: TRANSFER_MS }));
  html("a", { href, download: `${robotName}.policy` }).click();
  setTimeout(() => URL.revokeObjectURL(href), TRANSFER_MS);
  return "Downloaded.";
}

$("#file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be chosen again
  if (!file) return;
  attempt("Uploading…", () => {
    if (file.size > MAX_POLICY_BYTES) throw new Error(`${file.name} is too large to be a policy. Nothing was changed.`);
    return change(`policy?name=${encodeURIComponent(file.name.replace(/\.policy$/, ""))}`, "PUT", file);
  });
};
