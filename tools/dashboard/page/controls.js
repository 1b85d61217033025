// The buttons that start and hold work, and why each cannot be pressed.

import { order } from "./orders.js";

export const isBusy = ({ state }) => ["running", "paused", "docking", "charging"].includes(state);

export function whyNoOrders({ state }) {
  const reasons = {
    booting: "The robot's devices have not been heard yet. Check their cables and power.",
    fault: "It has a fault. Press Reset first.",
    docking: "It is docking. Press STOP first.",
  };
  return reasons[state];
}

// `start` is the job's own button for setting off from rest, if it has one. `robot` is one of several.
export function workButtons(status, start, robot) {
  const { state, docked } = status;
  const why = whyNoOrders(status);
  const first = {
    fault: { label: "Reset", urgent: true, run: () => order("reset", { robot }) },
    running: { label: "Pause", run: () => order("pause", { robot }) },
    docking: { label: "Pause", why: "Docking cannot be paused. Press STOP to end it." },
    paused: { label: "Resume", urgent: true, run: () => order("start", { robot }) },
    charging: { label: "Go on now", run: () => order("start") },
  };
  const dock = { label: "Dock", why: docked ? "It is on its dock already." : why, run: () => order("dock") };
  return [first[state] ?? (start && { why, ...start }), docked !== null && !robot && dock];
}
