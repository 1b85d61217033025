// What a sweeper's owner can do on the map: choose rooms, name them, and draw no-go zones.

import { call } from "./api.js";
import { isBusy, whyNoOrders, workButtons } from "./controls.js";
import { $, count, write } from "./dom.js";
import { FloorDrawing } from "./floor.js";
import { toggled } from "./marks.js";
import { order } from "./orders.js";
import { pointIn } from "./viewport.js";
import { ZoneEditor } from "./zones.js";

const RULER_PX = 90;

// Several sweepers keep no map to choose rooms on. One that has dropped out can be brought back.
function teamPrompt(status) {
  const rejoin = ([robot, { state }]) =>
    state === "fault"
      ? { label: `Reset ${robot}`, run: () => order("reset", { robot }) }
      : state === "idle" && status.activity === "sweeping" && { label: `Start ${robot}`, run: () => order("start", { robot }) };
  return {
    hint: isBusy(status) ? "Green floor has been swept, by any of them." : "They divide the floor among themselves.",
    buttons: [
      ...workButtons(status, { label: "Clean", urgent: true, run: () => order("start") }),
      status.state !== "fault" && Object.entries(status.robots).map(rejoin).find(Boolean),
    ],
  };
}

export class SweepView {
  key = [
    ["robot and its path", "var(--blue)"],
    ["dock", "var(--green)"],
    ["swept", "#a8d5c2"],
    ["wall", "var(--wall)"],
    ["stairs or virtual wall", "#b5389b"],
    ["no-go zone", "var(--red)"],
    ["the config's no-go zone", "#888"],
    ["got stuck here", "#f2b134"],
  ];
  #drawing = new FloorDrawing();
  #editor = new ZoneEditor(
    "No-go zone",
    () => this.#now.floor.drawn_zones,
    (zones_m, done) => order("no_go", { zones_m }, done),
  );
  #viewport;
  #now;
  #rooms = [];
  #naming = false;
  #aiming = false;

  constructor(viewport) {
    this.#viewport = viewport;
    viewport.element.replaceChildren(this.#drawing.element);
  }

  async refresh() {
    this.#viewport.frame(this.#drawing.showMap(await call("floor")));
    const picture = $("#swept");
    picture.hidden = !this.#now?.floor.in_picture;
    if (picture.hidden || $("#details").hidden) return;
    const before = picture.src;
    picture.src = URL.createObjectURL(await call("swept", { as: "blob" }));
    URL.revokeObjectURL(before);
  }

  show(now) {
    const { status, floor } = (this.#now = now);
    const { dot } = this.#viewport;
    this.#rooms = isBusy(status) ? [] : this.#rooms.filter((it) => status.rooms.includes(it));
    this.#naming &&= this.#rooms.length === 1;
    this.#drawing.show(floor, isBusy(status) ? floor.chosen_rooms : this.#rooms, this.#editor, dot);
    const metres = [10, 5, 2, 1, 0.5, 0.2].find((it) => (100 * it) / dot <= RULER_PX) ?? 0.1;
    write($("#ruler"), `${metres} m`);
    $("#ruler").style.width = `${(100 * metres) / dot}px`;
  }

  tap(pointer, mark) {
    const point =
      pointer && pointIn(this.#drawing.element, pointer).map((it, axis) => Math.round(axis ? -it : it) / 100);
    if (this.#editor.draft) {
      if (point) this.#editor.draft.push(point);
    } else if (this.#aiming && point) {
      this.#aiming = false;
      order("goto", { point });
    } else {
      this.#editor.chosen = mark?.zone ?? null;
      this.#rooms = mark?.room ? toggled(this.#rooms, mark.room) : [];
    }
  }

  prompt() {
    const { status, floor } = this.#now;
    const working = isBusy(status) && "No-go zones cannot change while it works. Press STOP first.";
    const why = whyNoOrders(status);
    const cancel = { label: "Cancel", run: () => ([this.#rooms, this.#aiming] = [[], false]) };
    if (this.#aiming) return { hint: "Tap where the robot should go.", buttons: [cancel] };
    if (this.#rooms.length) return this.#roomPrompt(why, cancel);
    if (status.robots) return teamPrompt(status);
    const unmapped = !status.rooms.length && "It has no map yet. Clean the whole home once.";
    const buttons = [
      ...workButtons(status, { label: unmapped ? "Clean" : "Clean all", urgent: true, run: () => order("start") }),
      { label: "No-go", why: working || why || unmapped, run: () => this.#editor.begin() },
      floor.has_lidar && { label: "Go to", why: why || unmapped, run: () => (this.#aiming = true) },
    ];
    return this.#editor.prompt(working || why) ?? { hint: this.#hint(unmapped), buttons };
  }

  #hint(unmapped) {
    const { status, floor } = this.#now;
    if (isBusy(status) && status.lost) return "It has lost its place, and is drawing a map afresh.";
    if (unmapped) return "Its first whole clean makes the map, and finds the rooms.";
    if (!floor.pose) return "It does not know where it is, until it next cleans or docks.";
    return isBusy(status) ? "Green floor has been swept." : "Tap rooms to clean only those, or to name one.";
  }

  #roomPrompt(why, cancel) {
    const rooms = this.#rooms;
    if (this.#naming) {
      const save = () =>
        order("name", { room: rooms[0], name: $("#name").value }, "Name saved.").then((done) => done && cancel.run());
      const empty = !$("#name").value.trim() && "Type a name first.";
      return {
        hint: `A new name for ${rooms[0]}:`,
        names: true,
        buttons: [{ label: "Save", urgent: true, submits: true, why: why || empty, run: save }, cancel],
      };
    }
    const buttons = [
      { label: `Clean ${count(rooms.length, "room")}`, urgent: true, why, run: () => order("start", { rooms }) },
      {
        label: "Rename",
        why: why || (rooms.length > 1 && "Choose only one room to name."),
        run: () => (this.#naming = true),
      },
    ];
    return { hint: rooms.join(", "), buttons: [...buttons, cancel] };
  }
}
