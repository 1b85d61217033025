// Talking to the server.

const PATIENCE_MS = 3000;
const RETRY_MS = 2500; // while the server still takes the order as fresh
const SAME_REQUEST_MS = 10000;
const HIDDEN_EVERY_MS = 1000;
const NO_ANSWER = "The robot's computer does not answer. Check its network. If the robot must stop, cut its power.";

export let seenS = 0; // the server's clock at its last answer, by which it knows an order that was held up
let unanswered = null;

export const hasToken = () => localStorage.getItem("token") !== null;
export const useToken = (token) => localStorage.setItem("token", token);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// The token comes in the address's fragment, which is never sent. It leaves the address bar at once.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  useToken(token);
  history.replaceState(null, "", location.pathname);
}
takeToken();
addEventListener("hashchange", takeToken);

export async function call(path, { method = "GET", body, as = "json", patienceMs = PATIENCE_MS, key = "" } = {}) {
  const headers = {
    Authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token"))}`,
    "Idempotency-Key": key,
  };
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { method, body, headers, signal: AbortSignal.timeout(patienceMs) });
    answer = await response[response.ok ? as : "json"]();
  } catch {
    throw new Error(NO_ANSWER);
  }
  if (!response.ok) throw Object.assign(new Error(answer.says ?? answer.error), { status: response.status });
  seenS = answer.now_s ?? seenS;
  return answer;
}

// For a request that changes something. Until it is answered, the same request goes under the same key,
// whether this sends it again or the user does, and the server acts on a key once.
export async function callOnce(what, path, options) {
  const beganMs = performance.now();
  const again = unanswered?.what === what && beganMs - unanswered.beganMs < SAME_REQUEST_MS;
  const mine = (unanswered = again
    ? unanswered
    : { what, beganMs, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  const settle = () => unanswered === mine && (unanswered = null);
  for (;;) {
    try {
      const answer = await call(path, { ...options, key: mine.key });
      settle();
      return answer;
    } catch (error) {
      if (error.status) settle();
      if (error.status || performance.now() - beganMs > RETRY_MS) throw error;
      await sleep(400);
    }
  }
}

// One request at a time, so that a slow network never queues them up in front of a stop.
export async function poll(everyMs, work, { whileHidden = false } = {}) {
  for (;;) {
    if (whileHidden || !document.hidden) await work().catch(console.debug);
    await sleep(document.hidden ? HIDDEN_EVERY_MS : everyMs);
  }
}
