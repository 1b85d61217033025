// Panning, zooming and tapping the map. It follows its content's size until the user moves it.

import { isRepeat } from "./buttons.js";
import { $, set } from "./dom.js";

const DRAG_PX = 8;
const MARGIN = 0.94;
const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 40];

export class Viewport {
  element = $("#map");
  onTap = () => {};
  #box = [0, 0, 1, 1];
  #moved = null; // {x, y, zoom}: the middle, and the scale over that which fits
  #fingers = new Map();
  #press = null; // while it may still become a tap

  constructor() {
    const map = this.element;
    map.onpointerdown = (event) => this.#down(event);
    map.onpointermove = (event) => this.#move(event);
    map.onpointerup = map.onpointercancel = (event) => this.#up(event);
    map.onkeydown = ({ key, target }) => key === "Enter" && target.dataset.mark && this.#tap(null, target);
    const wheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY / (event.deltaMode ? 10 : 400)), event);
    };
    map.addEventListener("wheel", wheel, { passive: false });
    $("#zoom-in").onclick = () => this.#zoom(1.5);
    $("#zoom-out").onclick = () => this.#zoom(1 / 1.5);
    $("#zoom-fit").onclick = () => this.#show(null);
    new ResizeObserver(() => this.#show(this.#moved)).observe(map.parentElement);
  }

  // One pixel of the screen, in the map's units.
  get dot() {
    const { clientWidth, clientHeight } = this.element.parentElement;
    return Math.max(this.#box[2] / clientWidth, this.#box[3] / clientHeight) / MARGIN / this.#place.zoom;
  }

  get aspect() {
    return this.element.parentElement.clientWidth / this.element.parentElement.clientHeight;
  }

  frame(box) {
    if (String(box) === String(this.#box)) return;
    this.#box = box;
    this.#show(this.#moved);
  }

  get #place() {
    const [left, top, width, height] = this.#box;
    return this.#moved ?? { x: left + width / 2, y: top + height / 2, zoom: 1 };
  }

  #show(moved) {
    const [left, top, width, height] = this.#box;
    const within = (value, low, high) => Math.min(high, Math.max(low, value));
    this.#moved = moved && {
      x: within(moved.x, left, left + width),
      y: within(moved.y, top, top + height),
      zoom: moved.zoom,
    };
    const { clientWidth, clientHeight } = this.element.parentElement;
    const [{ x, y }, wide, high] = [this.#place, clientWidth * this.dot, clientHeight * this.dot];
    if (wide && high) set(this.element, { viewBox: [x - wide / 2, y - high / 2, wide, high].join(" ") });
    dispatchEvent(new Event("changed"));
  }

  // What lies under the pointer stays there.
  #zoom(factor, pointer) {
    const { x, y, zoom } = this.#place;
    const wanted = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom * factor));
    const [fixedX, fixedY] = pointer ? pointIn(this.element, pointer) : [x, y];
    this.#show({
      x: fixedX + ((x - fixedX) * zoom) / wanted,
      y: fixedY + ((y - fixedY) * zoom) / wanted,
      zoom: wanted,
    });
  }

  #down(event) {
    if (event.button) return;
    this.#fingers.set(event.pointerId, event);
    this.#press = this.#fingers.size === 1 ? { at: event, mark: event.target.closest("[data-mark]") } : null;
    this.element.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const before = this.#fingers.get(event.pointerId);
    if (!before || (this.#press && apart(before, event) < DRAG_PX)) return;
    this.#press = null;
    this.#fingers.set(event.pointerId, event);
    const other = [...this.#fingers.values()].find((it) => it !== event);
    const [{ x, y, zoom }, share] = [this.#place, this.dot / this.#fingers.size];
    this.#show({
      x: x - share * (event.clientX - before.clientX),
      y: y - share * (event.clientY - before.clientY),
      zoom,
    });
    if (!other) return;
    const between = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
    this.#zoom(apart(event, other) / (apart(before, other) || 1), between);
  }

  #up(event) {
    const press = this.#press;
    this.#fingers.delete(event.pointerId);
    this.#press = null;
    if (press && event.type === "pointerup" && !isRepeat(event)) this.#tap(press.at, press.mark);
  }

  #tap(pointer, marked) {
    this.onTap(pointer, marked && JSON.parse(marked.dataset.mark));
    dispatchEvent(new Event("changed"));
  }
}

const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

export function pointIn(element, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
  return [x, y];
}
