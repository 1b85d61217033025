// One camera's view: the robot, its path and targets, click-to-go, and drawing keep-outs.

import { order } from "./api.js";
import { $, fromTemplate, html, onSecondPress, robotMark, set, svg, write } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0Z`;
const middle = (polygon, axis) => polygon.reduce((sum, corner) => sum + corner[axis], 0) / polygon.length;

export class CameraView {
  element = fromTemplate("#camera");
  #name;
  #scene;
  #shown; // the scene as text
  #draft = null; // the corners so far, while a keep-out is being drawn

  constructor(name) {
    this.#name = name;
    Object.assign(this.#part("h2"), { textContent: name, hidden: !name });
    const actions = {
      ".view": (event) => this.#clicked(event),
      ".draw": () => (this.#draft = []),
      ".undo": () => this.#draft.pop(),
      ".cancel": () => (this.#draft = null),
      ".save": () => this.#save(),
      ".confirm": () => this.#order("confirm"),
    };
    for (const [selector, act] of Object.entries(actions)) {
      this.#part(selector).onclick = async (event) => {
        await act(event);
        this.#show();
      };
    }
    new ResizeObserver(() => this.#show()).observe(this.#part(".view"));
    onSecondPress(this.#part(".commission"), () => this.#order("commission"));
    this.#part("form").onsubmit = (event) => {
      event.preventDefault();
      this.#order("goto", { point_px: this.#part("input").value.split(",").map(Number) });
    };
  }

  showPicture(blob) {
    const picture = this.#part(".picture");
    this.element.classList.add("filmed");
    const before = picture.getAttribute("href");
    picture.onload = () => URL.revokeObjectURL(before);
    set(picture, { href: URL.createObjectURL(blob) });
  }

  // Drawing makes the browser lay the page out, and in a network most views stand still.
  update(scene) {
    const shown = JSON.stringify(scene);
    if (shown === this.#shown) return;
    [this.#scene, this.#shown] = [scene, shown];
    this.#show();
  }

  #show() {
    const scene = this.#scene;
    this.#showControls();
    if (!scene.view) return;
    const { width_px: width, height_px: height, centre_x_px: x, centre_y_px: y, inner_px, outer_px } = scene.view;
    const [left, top] = [Math.max(0, x - outer_px), Math.max(0, y - outer_px)];
    const box = [left, top, Math.min(width, x + outer_px) - left, Math.min(height, y + outer_px) - top];
    const view = set(this.#part(".view"), { viewBox: box.join(" ") });
    set(this.#part(".picture"), { width, height });
    const far = 20 * (width + height);
    const picture = `M0 0H${width}V${height}H0Z`;
    const seen = outer_px < Math.hypot(width, height) / 2 - 1 ? circle(x, y, outer_px) : picture;
    set(this.#part(".unseen"), { d: circle(x, y, far) + seen + circle(x, y, inner_px) });
    set(this.#part(".path"), { points: scene.path_px.join(" ") });
    const dot = 1 / (view.getScreenCTM()?.a || 1); // one pixel of the screen
    this.#part(".zones").replaceChildren(...this.#zones(dot));
    this.#part(".marks").replaceChildren(...this.#marks(dot));
  }

  #part(selector) {
    return $(selector, this.element);
  }

  #order(verb, details = {}) {
    return order(verb, { ...details, camera: this.#name });
  }

  #clicked(event) {
    if (!this.#scene.view) return;
    const toPicture = this.#part(".view").getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
    const point = [Math.round(x), Math.round(y)];
    if (this.#draft) this.#draft.push(point);
    else this.#order("goto", { point_px: point });
  }

  async #save() {
    const polygons_px = [...this.#scene.drawn_keep_outs, this.#draft];
    if (await this.#order("keep_out", { polygons_px })) this.#draft = null;
  }

  #remove(index) {
    this.#order("keep_out", { polygons_px: this.#scene.drawn_keep_outs.filter((_, at) => at !== index) });
  }

  #showControls() {
    const [scene, draft] = [this.#scene, this.#draft];
    this.#part(".usual").hidden = draft !== null;
    this.#part(".drawing").hidden = draft === null;
    this.#part(".save").disabled = !(draft?.length >= 3);
    this.#part(".confirm").hidden = !scene.needs_confirming;
    write(this.#part(".hint"), this.#hint());
    const removers = this.#part(".removers");
    if (removers.childElementCount === scene.drawn_keep_outs.length) return;
    const remover = (_, at) => onSecondPress(html("button", {}, `Remove ${at + 1}`), () => this.#remove(at));
    removers.replaceChildren(...scene.drawn_keep_outs.map(remover));
  }

  #hint() {
    if (!this.#scene.view) return "Waiting for the camera.";
    if (this.#scene.silent) return "The camera is silent. This is the last that it showed.";
    if (this.#draft) return "Click each corner of the area to stay out of.";
    if (this.#scene.needs_confirming) return "The camera has moved. Do the keep-outs still fit the room?";
    if (this.#scene.orders_elsewhere) return "Give targets on the dashboard of the robot's node.";
    return this.#scene.sighting ? "Click where the robot should go." : "This camera does not see the robot.";
  }

  #zones(dot) {
    const scene = this.#scene;
    return [
      ...scene.slow_floor.map(([x, y, width, height]) => svg("rect", { class: "slow", x, y, width, height })),
      ...scene.barriers.map(([cx, cy, r]) => svg("circle", { class: "barrier", cx, cy, r })),
      ...scene.blind_spots.map(([cx, cy, r]) => svg("circle", { class: "blind", cx, cy, r })),
      ...scene.config_keep_outs.map((it) => svg("polygon", { class: "keep-out fixed", points: it.join(" ") })),
      ...scene.drawn_keep_outs.flatMap((it, at) => [
        svg("polygon", { class: "keep-out", points: it.join(" ") }),
        svg("text", { x: middle(it, 0), y: middle(it, 1), "font-size": 15 * dot }, at + 1),
      ]),
    ];
  }

  #marks(dot) {
    const { sighting, targets_px: targets = [] } = this.#scene;
    const draft = this.#draft ?? [];
    return [
      ...targets.map(([cx, cy]) => svg("circle", { class: "target", cx, cy, r: 9 * dot })),
      svg("polygon", { class: "draft", points: draft.join(" ") }),
      ...draft.map(([cx, cy]) => svg("circle", { class: "corner", cx, cy, r: 4 * dot })),
      ...(sighting ? [robotMark(sighting.x_px, sighting.y_px, sighting.heading_rad, 12 * dot)] : []),
    ];
  }
}
