// Drawing and removing no-go zones or keep-outs. An order carries the whole list, so sending it twice is harmless.

import { same } from "./marks.js";

export class ZoneEditor {
  draft = null; // the corners so far
  chosen = null;

  // `save(zones, words)` tells whether it succeeded.
  constructor(noun, drawn, save) {
    Object.assign(this, { noun, drawn, save });
  }

  begin() {
    [this.draft, this.chosen] = [[], null];
  }

  // Null while there is nothing to edit.
  prompt(why) {
    const cancel = { label: "Cancel", run: () => (this.draft = this.chosen = null) };
    if (this.draft) {
      const short = this.draft.length < 3 && "Tap at least three corners first.";
      const buttons = [
        { label: "Save", urgent: true, why: why || short, run: () => this.#change(this.draft, [this.draft], "saved") },
        { label: "Undo", why: !this.draft.length && "There is no corner to undo.", run: () => this.draft.pop() },
      ];
      return { hint: `Tap each corner of the ${this.noun.toLowerCase()}.`, buttons: [...buttons, cancel] };
    }
    if (!this.drawn().some((it) => same(it, this.chosen))) return null;
    const remove = {
      label: `Remove ${this.noun.toLowerCase()}`,
      why,
      run: () => this.#change(this.chosen, [], "removed"),
    };
    return { hint: "Without it, the robot may drive here.", buttons: [remove, cancel] };
  }

  async #change(zone, instead, done) {
    const others = this.drawn().filter((it) => !same(it, zone));
    if (await this.save([...others, ...instead], `${this.noun} ${done}.`)) this.draft = this.chosen = null;
  }
}
