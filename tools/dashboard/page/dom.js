// Making elements. Text is only ever appended as text: the server's content policy refuses markup in strings.

export const $ = (selector, within = document) => within.querySelector(selector);

function fill(element, attributes, children) {
  set(element, attributes).append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Leaves the same text alone, or a screen reader would read it out again and again.
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

// Rows of [name, text, class]. A row without text is left out.
export function listFacts(list, rows) {
  const shown = rows.filter(([, text]) => text);
  paint(list, shown, () =>
    shown.flatMap(([name, text, kind = ""]) => [html("dt", {}, name), html("dd", { class: kind }, text)]),
  );
}

export function legendItems(key) {
  return key.map(([name, colour]) => {
    const swatch = html("i");
    swatch.style.background = colour;
    return html("span", {}, swatch, name);
  });
}

const painted = new WeakMap();

// Draws anew only when the data has changed, which keeps the focus, and spares the browser a layout.
export function paint(element, data, draw) {
  const text = JSON.stringify(data);
  if (painted.get(element) === text) return;
  painted.set(element, text);
  element.replaceChildren(...draw(data));
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function when(time) {
  const date = new Date(time);
  const clock = date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
  if (date.toDateString() === new Date().toDateString()) return `today ${clock}`;
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString([], { day: "numeric", month: "short", year })} ${clock}`;
}
