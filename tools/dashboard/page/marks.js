// What both kinds of map draw. `dot` is one pixel of the screen, so that marks keep their size.

import { svg } from "./dom.js";

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const toggled = (list, item) => (list.includes(item) ? list.filter((it) => it !== item) : [...list, item]);
export const placed = ([x, y], size, degrees = 0) => `translate(${x} ${y}) rotate(${degrees}) scale(${size})`;
export const label = (point, dot, text) =>
  svg("text", { transform: placed(point, dot), "font-size": 14, class: "inert" }, text);

// Attributes for what can be tapped, or reached with the keyboard. The tap is given `mark`.
export const tappable = (kind, chosen, name, mark) => ({
  class: `${kind} ${chosen ? "chosen" : ""}`,
  "data-mark": JSON.stringify(mark),
  "aria-label": name,
  "aria-pressed": chosen,
  role: "button",
  tabindex: 0,
});

export function robotMark(point, headingRad, radius) {
  const transform = placed(point, radius, (headingRad * 180) / Math.PI);
  return svg(
    "g",
    { class: "robot", transform },
    svg("circle", { r: 1 }),
    svg("path", { d: "M.7 0L-.5 .5L-.25 0L-.5 -.5Z" }),
  );
}

export function pinMark(attributes, point, headingDeg, dot, inside) {
  const arrow = headingDeg == null ? [] : [svg("path", { d: "M22 0L10 7V-7Z", transform: `rotate(${headingDeg})` })];
  const rings = [svg("circle", { r: 20, class: "reach" }), svg("circle", { r: 11 })];
  return svg(
    "g",
    { ...attributes, transform: placed(point, dot) },
    ...arrow,
    ...rings,
    svg("text", { "font-size": 12 }, inside),
  );
}

// `project` takes a corner to the map's units.
export function zoneMarks({ fixed, drawn, chosen, draft, dot }, noun, project = (it) => it) {
  const points = (zone) => zone.map(project).join(" ");
  return [
    ...fixed.map((zone) => svg("polygon", { class: "zone fixed inert", points: points(zone) })),
    ...drawn.map((zone, at) =>
      svg("polygon", { ...tappable("zone", same(zone, chosen), `${noun} ${at + 1}`, { zone }), points: points(zone) }),
    ),
    svg("polygon", { class: "draft inert", points: points(draft) }),
    ...draft.map((corner) => svg("circle", { class: "corner inert", r: 5, transform: placed(project(corner), dot) })),
  ];
}
