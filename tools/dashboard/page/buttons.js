// Rows of buttons. Each is {label, run}, and may be `urgent`, need pressing `twice`, or have a reason `why` not.

import { html, paint } from "./dom.js";
import { say } from "./orders.js";

const DOUBLE_TAP_MS = 450;
const DOUBLE_TAP_PX = 30;
const SECOND_PRESS_MS = 4000;

const current = new WeakMap();
let lastTap = null;

// The second half of a double tap would land on whatever has taken the first one's place.
export function isRepeat({ timeStamp, clientX, clientY }) {
  const before = lastTap;
  lastTap = { timeStamp, clientX, clientY };
  if (!before || timeStamp - before.timeStamp > DOUBLE_TAP_MS) return false;
  return Math.hypot(clientX - before.clientX, clientY - before.clientY) < DOUBLE_TAP_PX;
}

export function showButtons(row, buttons) {
  const shown = buttons.filter(Boolean);
  current.set(row, shown);
  paint(row, shown, () => shown.map((it, at) => button(it, () => current.get(row)[at].run())));
}

// A dialog would stand between the user and STOP, so what is hard to undo takes a second press.
function button({ label, urgent, why, twice, submits }, run) {
  const kind = { type: submits ? "submit" : "button", class: urgent ? "urgent" : "" };
  const element = html("button", { ...kind, "aria-disabled": Boolean(why), title: why || "" }, label);
  const relax = () => Object.assign(element, { textContent: label, className: kind.class });
  element.onclick = (event) => {
    event.preventDefault();
    if (event.detail && isRepeat(event)) return;
    if (why) {
      say(why, "warn");
    } else if (twice && element.textContent === label) {
      Object.assign(element, { textContent: "Press again", className: "urgent" });
      setTimeout(relax, SECOND_PRESS_MS);
    } else {
      relax();
      Promise.resolve(run()).finally(() => dispatchEvent(new Event("changed")));
    }
  };
  return element;
}
