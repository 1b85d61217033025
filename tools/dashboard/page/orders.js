// Giving orders, and telling the user what came of them for as long as that is true.

import { callOnce, seenS } from "./api.js";
import { $ } from "./dom.js";

const ORDER_PATIENCE_MS = 4000; // an answer may wait for the robot to come to rest
const LASTS_MS = { good: 4000, warn: 6000, bad: 12000 };
const STOPPED = "Stopped. The robot's own readings confirm it.";

let turn = 0;
let state = null;
let said = null;

function show(text, kind, holds = () => true) {
  Object.assign($("#message"), { textContent: text, className: kind });
  said = text ? { holds, atS: seenS } : null;
}

// It goes after a while, or sooner if the robot's state changes.
export function say(text, kind) {
  const untilMs = performance.now() + LASTS_MS[kind];
  const then = state;
  turn += 1;
  show(text, kind, (status) => performance.now() < untilMs && status.state === then);
}

export function reviewMessage(now) {
  if (now === null) {
    if ($("#message").className === "good") show("", "");
  } else if (!said || now.now_s > said.atS) {
    state = now.status.state;
    if (said && !said.holds(now.status)) show("", "");
  }
}

// `work` returns the words for its success, if any are needed. Only the newest work has the say.
export async function attempt(meanwhile, work) {
  const mine = ++turn;
  show(meanwhile, "");
  try {
    const words = await work();
    if (mine === turn) say(words, "good");
    return true;
  } catch (error) {
    if (mine === turn) say(error.message, "bad");
    return false;
  }
}

async function send(verb, details) {
  const body = JSON.stringify({ verb, ...details, seen_s: seenS });
  const what = JSON.stringify([verb, details]);
  ({ state } = (await callOnce(what, "orders", { method: "POST", body, patienceMs: ORDER_PATIENCE_MS })).status);
}

// The server answers a change only once it is in flash. A node of a network can vouch only for itself.
export function order(verb, details = {}, done = "") {
  const words = done && details.camera ? `Sent to ${details.camera}.` : done;
  return attempt(done && "Saving…", () => send(verb, details).then(() => words));
}

// Its failure stays until the robot is seen to stand.
export async function stop() {
  turn += 1;
  show("Stopping…", "");
  try {
    await send("stop", {});
    say(STOPPED, "good");
  } catch (error) {
    turn += 1;
    show(`STOP IS NOT CONFIRMED. ${error.message}`, "bad", (status) => !status.stopped);
  }
}
