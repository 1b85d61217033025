// Draws one camera's view, in its own pixels, as a tile of the map.

import { paint, set, svg } from "./dom.js";
import { label, pinMark, robotMark, tappable, zoneMarks } from "./marks.js";
import { teamMarks } from "./team.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0Z`;
const rectangle = ([x, y, width, height]) => `M${x} ${y}h${width}v${height}h${-width}Z`;

// The part of the picture that is used.
export function usedBox({ width_px, height_px, centre_x_px: x, centre_y_px: y, outer_px }) {
  const [left, top] = [Math.max(0, x - outer_px), Math.max(0, y - outer_px)];
  return [left, top, Math.min(width_px, x + outer_px) - left, Math.min(height_px, y + outer_px) - top];
}

export class CameraDrawing {
  // A keep-out may reach far beyond its picture, and an inner <svg> keeps it off the other tiles.
  #layers = {
    learned: svg("g"),
    zones: svg("svg"),
    frame: svg("g", { class: "inert" }),
    path: svg("g"),
    pins: svg("g"),
    robot: svg("g"),
    team: svg("g"),
  };
  #floor = svg("path", { class: "seen" });
  #picture = svg("image", { preserveAspectRatio: "none" });
  #film = svg("svg", {}, this.#picture);
  element = svg("g", { class: "camera" }, this.#floor, this.#film, ...Object.values(this.#layers));

  showPicture(blob) {
    const before = this.#picture.getAttribute("href");
    this.element.classList.add("filmed");
    this.#picture.onload = () => URL.revokeObjectURL(before);
    set(this.#picture, { href: URL.createObjectURL(blob) });
  }

  // `chosen` is what the user has picked or begun in this view.
  show(name, scene, chosen, dot) {
    const { view, sighting, slow_floor, barriers, blind_spots, places = [], targets = [], patrol_px = [] } = scene;
    const layers = this.#layers;
    paint(layers.frame, [view, name, dot], () => this.#frame(view, name, dot));
    paint(layers.learned, [slow_floor, barriers, blind_spots], () => [
      svg("path", { class: "slow", d: slow_floor.map(rectangle).join("") }),
      svg("g", { class: "barriers" }, ...barriers.map(([cx, cy, r]) => svg("circle", { cx, cy, r }))),
      ...blind_spots.map(([cx, cy, r]) => svg("circle", { class: "blind", cx, cy, r })),
    ]);
    const zones = {
      fixed: scene.config_keep_outs,
      drawn: scene.drawn_keep_outs,
      chosen: chosen.zone,
      draft: chosen.draft ?? [],
      dot,
    };
    paint(layers.zones, zones, () => zoneMarks(zones, "Keep-out"));
    paint(layers.path, [scene.path_px, patrol_px], () => [
      svg("polyline", { class: "path", points: scene.path_px.join(" ") }),
      svg("polygon", { class: "patrol inert", points: patrol_px.join(" ") }),
    ]);
    paint(layers.pins, [places, targets, chosen, dot], () => pins(places, targets, chosen, dot));
    paint(layers.robot, [sighting, dot], () =>
      sighting ? [robotMark([sighting.x_px, sighting.y_px], sighting.heading_rad, 12 * dot)] : [],
    );
    const { robots = [], occupants = [] } = scene;
    paint(layers.team, [robots, occupants, chosen.robot, dot], () => teamMarks(robots, occupants, chosen.robot, dot));
  }

  #frame(view, name, dot) {
    const { width_px: width, height_px: height, centre_x_px: x, centre_y_px: y, inner_px, outer_px } = view;
    const box = usedBox(view);
    const whole = outer_px >= Math.hypot(width, height) / 2 - 1;
    const ring = whole
      ? ""
      : rectangle([x - outer_px - 9, y - outer_px - 9, 2 * outer_px + 18, 2 * outer_px + 18]) + circle(x, y, outer_px);
    set(this.#floor, { d: rectangle([box[0] + 1, box[1] + 1, box[2] - 2, box[3] - 2]) });
    set(this.#picture, { width, height });
    const crop = { x: box[0], y: box[1], width: box[2], height: box[3], viewBox: box.join(" ") };
    for (const it of [this.#film, this.#layers.zones]) set(it, crop);
    return [
      svg("path", { class: "unseen", d: ring + circle(x, y, inner_px) }),
      label([box[0] + box[2] / 2, box[1] + 12 * dot], dot, name),
    ];
  }
}

function pins(places, targets, chosen, dot) {
  const turn = (name) => (chosen.places.length > 1 && chosen.places.indexOf(name) + 1) || "";
  return [
    ...places.flatMap(({ name, point_px: [x, y], heading_deg }) => [
      pinMark(
        tappable("place", chosen.places.includes(name), name, { place: name }),
        [x, y],
        heading_deg,
        dot,
        turn(name),
      ),
      label([x, y + (heading_deg > 20 && heading_deg < 160 ? -24 : 24) * dot], dot, name),
    ]),
    ...targets.map(({ number, work, point_px, heading_deg }) =>
      pinMark(
        tappable("target", work === chosen.work, `Target ${number}`, { work }),
        point_px,
        heading_deg,
        dot,
        number,
      ),
    ),
    ...(chosen.spot?.point
      ? [pinMark({ class: "place chosen inert" }, chosen.spot.point, chosen.spot.heading_deg, dot, "")]
      : []),
  ];
}
