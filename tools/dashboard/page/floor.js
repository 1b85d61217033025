// Draws a sweeper's map. Its unit is the centimetre, and its y is turned over to point down the screen.

import { paint, set, svg } from "./dom.js";
import { label, placed, robotMark, tappable, zoneMarks } from "./marks.js";

const LEAST_SIDE_CM = 300;
const HUES = [212, 35, 268, 350, 58, 190]; // none is the green of swept floor
const onScreen = ([xM, yM]) => [Math.round(1000 * xM) / 10, Math.round(-1000 * yM) / 10];

export class FloorDrawing {
  #layers = Object.fromEntries(
    ["rooms", "clean", "outlines", "walls", "zones", "marks", "names"].map((it) => [it, svg("g")]),
  );
  element = svg("g", { class: "floor" }, ...Object.values(this.#layers));
  #picture = svg("image", { class: "swept inert", preserveAspectRatio: "none" });
  #path = svg("path", { class: "path" });
  #map = { rooms: [] };

  constructor() {
    this.#layers.clean.append(this.#picture, this.#path);
  }

  // Returns the box that holds it.
  showMap(map) {
    this.#map = map;
    const [[x, bottom], [width, height]] = [onScreen(map.corner_m), map.size_m.map((side) => 100 * side)];
    set(this.#picture, { x, y: bottom - height, width, height, href: `data:image/png;base64,${map.png}` });
    const paths = [map.path_m, ...map.their_paths_m].filter((it) => it.length);
    set(this.#path, { d: paths.map((it) => `M${it.map(onScreen).join("L")}`).join("") });
    paint(this.#layers.walls, map.walls_m, (walls) => [
      svg("path", { class: "walls inert", d: walls.map((ends) => `M${ends.map(onScreen).join("L")}`).join("") }),
    ]);
    const [west, south, wide, high] = map.box_m.map((it) => 100 * it);
    const [across, up] = [wide, high].map((side) => Math.max(side, LEAST_SIDE_CM));
    return [west + (wide - across) / 2, -south - (high + up) / 2, across, up];
  }

  show(floor, chosenRooms, editor, dot) {
    const { rooms, cell_m } = this.#map;
    const transform = `scale(${100 * cell_m} ${-100 * cell_m})`;
    const chosen = (room) => chosenRooms.includes(room.name);
    paint(this.#layers.rooms, [rooms, chosenRooms], () =>
      rooms.map((room) => {
        const group = svg(
          "g",
          tappable("room", chosen(room), room.name, { room: room.name }),
          svg("path", { class: "area", d: room.area, transform }),
        );
        group.style.setProperty("--hue", HUES[room.number % HUES.length]);
        return group;
      }),
    );
    paint(this.#layers.outlines, [rooms, chosenRooms], () =>
      [...rooms]
        .sort((one, other) => chosen(one) - chosen(other))
        .map((room) =>
          svg("path", { class: `outline inert ${chosen(room) ? "chosen" : ""}`, d: room.outline, transform }),
        ),
    );
    const names = rooms.map((room) => [onScreen(room.middle_m), `${chosen(room) ? "✓ " : ""}${room.name}`]);
    paint(this.#layers.names, [names, dot], () => names.map(([point, name]) => label(point, dot, name)));
    const zones = {
      fixed: floor.config_zones,
      drawn: floor.drawn_zones,
      chosen: editor.chosen,
      draft: editor.draft ?? [],
      dot,
    };
    paint(this.#layers.zones, zones, () => zoneMarks(zones, editor.noun, onScreen));
    paint(this.#layers.marks, [floor, dot], () => marks(floor, Math.max(100 * floor.radius_m, 8 * dot), dot));
  }
}

function marks({ pose, dock, robots, stuck_m }, radius, dot) {
  const stuck = stuck_m.map((it) => svg("circle", { r: 1, transform: placed(onScreen(it), radius) }));
  const cradle = "M0 -1.35H1.1Q1.55 -1.35 1.55 -.9V.9Q1.55 1.35 1.1 1.35H0V1.05A1.05 1.05 0 0 0 0 -1.05Z";
  const all = [{ pose, dock }, ...robots];
  const dockMark = (at) =>
    svg("path", { class: "dock", d: cradle, transform: placed(onScreen(at), radius, (-at[2] * 180) / Math.PI) });
  const above = ([x, y]) => [x, y - radius - 10 * dot];
  return [
    svg("g", { class: "barriers inert" }, ...stuck),
    ...all.map((it) => it.dock && dockMark(it.dock)),
    ...all.map((it) => it.pose && robotMark(onScreen(it.pose), -it.pose[2], radius)),
    ...robots.map((it) => it.pose && label(above(onScreen(it.pose)), dot, it.name)),
  ].filter(Boolean);
}
