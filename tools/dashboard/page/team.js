// Several robots under one camera. One of them is chosen, and the page then speaks of it and to it.

import { svg } from "./dom.js";
import { label, robotMark } from "./marks.js";

// What the server says, as if the chosen robot were alone. STOP still stops them all.
export function asSeenBy(now, robot) {
  const scene = now.cameras[""];
  const own = scene?.robots.find((it) => it.name === robot);
  return { ...now, status: now.status.robots[robot], cameras: own ? { "": { ...scene, ...own } } : {} };
}

export function nearestRobot({ robots = [] }, [x, y], reach) {
  const away = ({ sighting }) => (sighting ? Math.hypot(sighting.x_px - x, sighting.y_px - y) : Infinity);
  return robots.filter((it) => away(it) < reach).sort((one, other) => away(one) - away(other))[0]?.name;
}

export function teamMarks(robots, occupants, chosen, dot) {
  const marks = occupants.flatMap(({ name, spot: [cx, cy, r] }) => [
    svg("circle", { class: "occupant inert", cx, cy, r }),
    label([cx, cy], dot, name),
  ]);
  for (const { name, sighting, route_px } of robots) {
    marks.push(svg("polyline", { class: "route inert", points: route_px.join(" ") }));
    if (!sighting) continue;
    const { x_px: x, y_px: y, heading_rad } = sighting;
    if (name !== chosen) marks.push(svg("g", { class: "other" }, robotMark([x, y], heading_rad, 12 * dot)));
    marks.push(label([x, y - 22 * dot], dot, name));
  }
  return marks;
}
