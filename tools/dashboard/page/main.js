// Puts the page together, and keeps it up to date.

import { call, order, poll, useToken } from "./api.js";
import { CameraView } from "./camera.js";
import { $, listFacts, percent, write } from "./dom.js";
import { FloorView } from "./floor.js";
import { allowChanges, refreshPolicy } from "./policy.js";

const BUSY = ["running", "paused", "docking", "charging"];
const LOW_BATTERY = 0.15;
const buttons = [...document.querySelectorAll("[data-verb]")];
const cameras = new Map();
let floor = null;
let latest = null; // null while there is no contact

$("#stop").onclick = () => order("stop");
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && order("stop"));
for (const button of buttons) button.onclick = () => order(button.dataset.verb);
$("#login").onsubmit = (event) => {
  event.preventDefault();
  useToken($("#token").value.trim().split("#token=").pop());
  $("#token").value = "";
};

function showState(state, trouble) {
  write($("#state"), state);
  $("#state").className = state;
  write($("#trouble"), trouble ?? "");
  document.title = `${state} · ${$("#name").textContent}`;
}

function showControls({ state, job, docked, agents }) {
  const allowed = {
    start: state === "paused" || (state === "idle" && job === "sweep"),
    pause: state === "running",
    dock: ["idle", "running", "paused"].includes(state),
    survey: state === "idle",
    reset: state === "fault",
  };
  for (const button of buttons) button.disabled = !allowed[button.dataset.verb];
  write($("[data-verb=start]"), state === "paused" || job !== "sweep" ? "Resume" : "Start");
  $("[data-verb=dock]").hidden = docked === null;
  $("[data-verb=survey]").hidden = !agents;
  allowChanges(!BUSY.includes(state));
}

function showFacts({ status, links }) {
  const known = (key, words) => status[key] != null && words(status[key]);
  const link = ([name, { fresh, rate_hz, age_ms }]) => {
    const silence = age_ms === null ? "not heard yet" : `silent for ${Math.ceil(age_ms / 1000)} s`;
    const words = fresh ? `${Math.round(rate_hz)} readings a second` : silence;
    return [`${name[0].toUpperCase()}${name.slice(1)} link`, words, fresh ? "good" : "bad"];
  };
  const battery = known("battery", (it) => percent(it) + (status.docked ? ", on the dock" : ""));
  listFacts($("#facts"), [
    ["Battery", battery || "not reported", battery && status.battery < LOW_BATTERY ? "bad" : ""],
    ...Object.entries(links).map(link),
    ["Cameras", known("agents", (it) => it.join(", ") || "none connected"), status.agents?.length ? "good" : "bad"],
    ["Robot's node", known("connected", (it) => (it ? "connected" : "silent")), status.connected ? "good" : "bad"],
    ["Steered by", status.in_control],
    ["Late ticks", `${status.overruns} of ${status.ticks.toLocaleString("en")}`],
    ["Position", "position_px" in status && (status.position_px?.map(Math.round).join(", ") ?? "not seen")],
    ["Arrivals", known("arrivals", String)],
    ["Swept", known("swept_m2", (it) => `${it.toFixed(1)} m², by its own map`)],
    ["Driven", known("driven_m", (it) => `${it.toFixed(1)} m`)],
    ["Left out", status.skipped?.join(" "), "bad"],
    ["Last work", status.failure],
    ["Flash", status.flash_error, "bad"],
  ]);
}

function showViews(now) {
  for (const [name, view] of cameras) {
    if (!Object.hasOwn(now.cameras, name) && cameras.delete(name)) view.element.remove();
  }
  for (const [name, scene] of Object.entries(now.cameras)) {
    if (!cameras.has(name)) $("#views").append(cameras.set(name, new CameraView(name)).get(name).element);
    const node = { orders_elsewhere: "agent" in now.status, silent: now.links.camera?.fresh === false };
    cameras.get(name).update({ ...scene, ...node });
  }
  if (now.floor && !floor) $("#views").append((floor = new FloorView()).element);
  if (now.floor) floor.showRobot(now.floor);
}

async function refreshStatus() {
  try {
    latest = await call("status");
  } catch (error) {
    const locked = error.status === 401;
    latest = null;
    $("#login").hidden = !locked;
    $("main").hidden ||= locked;
    $("main").className = "stale";
    showState(locked ? "locked" : "offline", locked ? "" : error.message);
    return;
  }
  const { state, warning, fault, waiting, failure } = latest.status;
  $("#login").hidden = true;
  Object.assign($("main"), { hidden: false, className: "" });
  write($("#name"), latest.name);
  const trouble = fault ?? waiting ?? (failure?.startsWith("Stopped by") ? "" : failure);
  showState(state, [warning, trouble].filter(Boolean).join(" "));
  showControls(latest.status);
  for (const card of document.querySelectorAll(".table")) card.hidden = !latest.has_table;
  showFacts(latest);
  showViews(latest);
}

await refreshStatus();
poll(100, async () => latest && refreshStatus());
poll(700, async () => latest || refreshStatus());
poll(1500, async () => latest?.has_table && refreshPolicy());
poll(700, async () => latest?.floor && floor.showMap(await call("floor")));
poll(300, async () => latest?.has_picture && cameras.get("")?.showPicture(await call("picture", { as: "blob" })));
