// What can be done on the cameras' views: targets, places, patrols and keep-outs.

import { call } from "./api.js";
import { showButtons } from "./buttons.js";
import { CameraDrawing, usedBox } from "./camera.js";
import { isBusy, whyNoOrders, workButtons } from "./controls.js";
import { $, set } from "./dom.js";
import { toggled } from "./marks.js";
import { order, say } from "./orders.js";
import { asSeenBy, nearestRobot } from "./team.js";
import { pointIn } from "./viewport.js";
import { ZoneEditor } from "./zones.js";

const TILE = 1000; // the longer side of each view, in the map's units
const GAP = 40;
const REACH_DOTS = 20;
const ELSEWHERE = "Give targets on the dashboard of the robot's node.";

export class NavigateView {
  key = [
    ["robot and its path", "var(--blue)"],
    ["target", "var(--green)"],
    ["place", "var(--purple)"],
    ["keep-out", "var(--red)"],
    ["the config's keep-out, or a blind spot", "#888"],
    ["something in the way", "#f2b134"],
    ["slow floor", "#8250df55"],
  ];
  #drawings = new Map();
  #camera = ""; // where the user last tapped
  #editor = new ZoneEditor(
    "Keep-out",
    () => this.#now.cameras[this.#camera]?.drawn_keep_outs ?? [],
    (polygons_px, done) => order("keep_out", { polygons_px, camera: this.#camera }, done),
  );
  #viewport;
  #now;
  #robots = []; // the names of several
  #robot; // the chosen one of those
  #reach = 0; // in pixels, within which a tap chooses it
  #places = [];
  #work = null; // of the chosen target
  #spot = null; // a place in the making

  constructor(viewport) {
    this.#viewport = viewport;
    viewport.element.replaceChildren();
    $("#typed").onsubmit = (event) => {
      event.preventDefault();
      const [x, y, heading_deg] = $("#typed input").value.split(",").map(Number);
      order("goto", { point: [x, y], heading_deg, robot: this.#robot });
      $("#typed").reset();
    };
  }

  async refresh() {
    if (this.#now?.has_picture) this.#drawings.get("")?.showPicture(await call("picture", { as: "blob" }));
  }

  show(now) {
    this.#robots = Object.keys(now.status.robots ?? {});
    if (!this.#robots.includes(this.#robot)) this.#robot = this.#robots[0];
    if (this.#robot) now = asSeenBy(now, this.#robot);
    const { status } = (this.#now = now);
    const cameras = Object.entries(now.cameras).filter(([, scene]) => scene.view);
    const gotos = status.open_work.filter((_, at) => status.open_verbs[at] === "goto");
    this.#places = this.#places.filter((it) => status.places?.includes(it));
    for (const [name, drawing] of this.#drawings) {
      if (!Object.hasOwn(now.cameras, name) && this.#drawings.delete(name)) drawing.element.remove();
    }
    const scales = this.#layOut(cameras);
    cameras.forEach(([name, scene], at) => {
      const editing = name === this.#camera && { zone: this.#editor.chosen, draft: this.#editor.draft };
      const chosen = { places: this.#places, work: this.#work, spot: this.#spot, robot: this.#robot, ...editing };
      this.#reach = (REACH_DOTS * this.#viewport.dot) / scales[at];
      const targets = scene.targets?.map((it) => ({ ...it, work: gotos[it.number - 1] }));
      this.#drawings.get(name).show(name, { ...scene, targets }, chosen, this.#viewport.dot / scales[at]);
    });
    const relearn = ([camera]) => ({
      label: `Relearn camera ${camera}`.trim(),
      twice: true,
      why: whyNoOrders(status),
      run: () => order("commission", { camera }, "The camera will be learned again on the next trip."),
    });
    showButtons($("#camera-buttons"), cameras.map(relearn));
    $("#typed").hidden = !this.#isAlone;
  }

  tap(pointer, mark) {
    const [camera, point] = (pointer && this.#under(pointer)) ?? [];
    const editor = this.#editor;
    const robot = point && nearestRobot(this.#now.cameras[camera], point, this.#reach);
    if (editor.draft) {
      if (point && !editor.draft.length) this.#camera = camera;
      if (camera === this.#camera) editor.draft.push(point);
    } else if (this.#spot) {
      if (point) this.#aimSpot(point);
    } else if (robot && robot !== this.#robot) {
      this.#robot = robot;
    } else if (mark || this.#choicePrompt()) {
      this.#camera = camera ?? this.#camera;
      [editor.chosen, this.#work] = [mark?.zone ?? null, mark?.work ?? null];
      this.#places = mark?.place ? toggled(this.#places, mark.place) : [];
    } else if (point) {
      const why = "agent" in this.#now.status ? ELSEWHERE : whyNoOrders(this.#now.status);
      if (why) say(why, "warn");
      else order("goto", { point, camera, robot: this.#robot });
    }
  }

  prompt() {
    const { status, cameras } = this.#now;
    const why = whyNoOrders(status);
    const doubted = Object.keys(cameras).find((it) => cameras[it].needs_confirming);
    const survey = status.agents && { label: "Survey", run: () => order("survey") };
    const buttons = [
      doubted !== undefined && {
        label: "Confirm",
        urgent: true,
        why,
        run: () => order("confirm", { camera: doubted }, "Confirmed."),
      },
      this.#robots.length > 1 && { label: `${this.#robot} ▸`, run: () => this.#chooseNext() },
      ...workButtons(status, survey, this.#robot),
      { label: "Keep-out", why, run: () => this.#editor.begin() },
      this.#isAlone && doubted === undefined && { label: "Add place", why, run: () => (this.#spot = {}) },
    ];
    return this.#choicePrompt() ?? { hint: this.#hint(doubted !== undefined), buttons };
  }

  #chooseNext() {
    this.#robot = this.#robots[(this.#robots.indexOf(this.#robot) + 1) % this.#robots.length];
  }

  get #isAlone() {
    return !("agents" in this.#now.status || "agent" in this.#now.status);
  }

  // In rows that suit the screen's shape. Returns each view's scale.
  #layOut(cameras) {
    const columns = Math.max(
      1,
      Math.min(cameras.length, Math.round(Math.sqrt(cameras.length * this.#viewport.aspect))),
    );
    const boxes = cameras.map(([, scene]) => usedBox(scene.view));
    const scales = boxes.map(([, , width, height]) => TILE / Math.max(width, height));
    const [wide, high] = [2, 3].map((side) => Math.max(1, ...boxes.map((box, at) => box[side] * scales[at])) + GAP);
    cameras.forEach(([name], at) => {
      if (!this.#drawings.has(name))
        this.#viewport.element.append(this.#drawings.set(name, new CameraDrawing()).get(name).element);
      const corner = [wide * (at % columns), high * Math.floor(at / columns)];
      set(this.#drawings.get(name).element, {
        transform: `translate(${corner}) scale(${scales[at]}) translate(${-boxes[at][0]} ${-boxes[at][1]})`,
      });
    });
    this.#viewport.frame([0, 0, wide * columns - GAP, high * Math.ceil(Math.max(1, cameras.length) / columns) - GAP]);
    return scales;
  }

  #under(pointer) {
    for (const [name, drawing] of this.#drawings) {
      const [x, y] = pointIn(drawing.element, pointer).map(Math.round);
      const [left, top, width, height] = usedBox(this.#now.cameras[name].view);
      if (x >= left && x <= left + width && y >= top && y <= top + height) return [name, [x, y]];
    }
  }

  #aimSpot(point) {
    const { point: from, heading_deg } = this.#spot;
    if (!from || heading_deg !== undefined) this.#spot = { point };
    else this.#spot.heading_deg = Math.round((Math.atan2(point[1] - from[1], point[0] - from[0]) * 180) / Math.PI);
  }

  #hint(doubted) {
    const { status, cameras, links } = this.#now;
    const scenes = Object.values(cameras);
    if (!scenes.some((it) => it.view)) return "Waiting for a camera.";
    if (links.camera?.fresh === false) return "The camera is silent. This is the last that it showed.";
    if (doubted) return "The camera may have moved. Do the keep-outs and places still fit the room?";
    if ("agent" in status) return ELSEWHERE;
    if (!scenes.some((it) => it.sighting)) return "The robot is not in view.";
    if (this.#robot) return `Tap where ${this.#robot} should go, or tap another robot to choose it.`;
    if (isBusy(status)) return "Tap to add a target, or tap one to remove it.";
    return status.places?.length
      ? "Tap where it should go, or tap several places for a patrol."
      : "Tap where the robot should go.";
  }

  // Null while nothing is chosen or begun.
  #choicePrompt() {
    const { status } = this.#now;
    const why = whyNoOrders(status);
    const cancel = { label: "Cancel", run: () => ([this.#places, this.#work, this.#spot] = [[], null, null]) };
    const give = (verb, details, words) =>
      order(verb, { ...details, robot: this.#robot }, words).then((done) => done && cancel.run());
    const [places, spot, work] = [this.#places, this.#spot, this.#work];
    if (spot) {
      const name = $("#name").value.trim();
      const save = {
        label: "Save",
        urgent: true,
        submits: true,
        why: why || (!name && "Type a name first."),
        run: () => give("place", { name, ...spot }, "Place saved."),
      };
      const next =
        spot.heading_deg === undefined
          ? "Tap what it should face there, if that matters."
          : "Name it, or tap to begin again.";
      return {
        hint: spot.point ? next : "Tap the spot, or just name where the robot stands now.",
        names: true,
        buttons: [save, cancel],
      };
    }
    if (status.open_work.includes(work)) {
      return {
        hint: "The other targets stay.",
        buttons: [{ label: "Remove target", run: () => give("cancel", { work }) }, cancel],
      };
    }
    if (places.length > 1) {
      return {
        hint: places.join(" → "),
        buttons: [{ label: "Patrol", urgent: true, why, run: () => give("patrol", { stops: places }) }, cancel],
      };
    }
    if (!places.length) return this.#editor.prompt(why);
    const fixed =
      this.#now.cameras[""].places.some((it) => it.name === places[0] && it.fixed) &&
      "This place is in the config. Change it there.";
    const buttons = [
      { label: "Go there", urgent: true, why, run: () => give("goto", { place: places[0] }) },
      {
        label: "Forget",
        twice: true,
        why: why || fixed,
        run: () => give("forget", { name: places[0] }, "Place forgotten."),
      },
    ];
    return { hint: `${places[0]}. Tap more places for a patrol.`, buttons: [...buttons, cancel] };
  }
}
