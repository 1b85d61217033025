// Talking to the server, and telling the user what came of it.

import { $ } from "./dom.js";

const PATIENCE_MS = 3000;
const ORDER_PATIENCE_MS = 4000; // an answer may wait for the robot to come to rest
const MESSAGE_MS = 8000;
const NO_ANSWER = "The dashboard does not answer. Check its network. If the robot must stop, cut its power.";
const DONE = {
  start: "Started.",
  pause: "Paused.",
  stop: "Stopped. The robot's own readings confirm it.",
  dock: "Going to the dock.",
  reset: "Reset.",
  goto: "Target taken.",
  keep_out: "Keep-outs saved.",
  confirm: "Keep-outs confirmed.",
  commission: "The camera will be learned again on the next trip.",
  survey: "Surveying.",
};

let seenS = 0; // the server's clock at its last answer, by which it knows an order that was held up
let turn = 0;
let fading;

export const useToken = (token) => localStorage.setItem("token", token);

// The token comes in the address's fragment, which is never sent. It leaves the address bar at once.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  useToken(token);
  history.replaceState(null, "", location.pathname);
}
takeToken();
addEventListener("hashchange", takeToken);

export async function call(path, { method = "GET", body, as = "json", patienceMs = PATIENCE_MS } = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token"))}` };
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { method, body, headers, signal: AbortSignal.timeout(patienceMs) });
    answer = await response[response.ok ? as : "json"]();
  } catch {
    throw new Error(NO_ANSWER);
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  seenS = answer.now_s ?? seenS;
  return answer;
}

// Shows how some work went: `work` returns the words for its success. Only the newest work has the say,
// unless a failure comes with an `alarm`.
export async function attempt(meanwhile, work, alarm = "") {
  let mine = ++turn;
  const say = (text, kind) => {
    if (mine !== turn) return;
    clearTimeout(fading);
    Object.assign($("#message"), { textContent: text, className: kind });
    if (kind === "good") fading = setTimeout(() => say("", ""), MESSAGE_MS);
  };
  say(meanwhile, "");
  try {
    say(await work(), "good");
    return true;
  } catch (error) {
    if (alarm) mine = ++turn;
    say(alarm + error.message, "bad");
    return false;
  }
}

// A node of a network can vouch only for itself.
const outcome = (verb, { camera }) => (camera && verb !== "goto" ? `Sent to ${camera}.` : DONE[verb]);

export function order(verb, details = {}) {
  const body = JSON.stringify({ verb, ...details, seen_s: seenS });
  const send = () => call("orders", { method: "POST", body, patienceMs: ORDER_PATIENCE_MS }).then(() => outcome(verb, details));
  return verb === "stop" ? attempt("Stopping…", send, "STOP IS NOT CONFIRMED. ") : attempt("Sending…", send);
}

// One request at a time, so that a slow network never queues them up in front of a stop.
export async function poll(everyMs, work) {
  for (;;) {
    if (!document.hidden) await work().catch(console.debug);
    await new Promise((wake) => setTimeout(wake, everyMs));
  }
}
