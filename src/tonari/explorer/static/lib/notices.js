// Shows what went wrong. Each message stays until whoever posted it withdraws it.

import { fill, html } from "./dom.js";

export class Notices {
  #element;
  #reasons = new Map();

  constructor(element) {
    this.#element = element;
  }

  post(asker, reason) {
    this.#reasons.set(asker, reason);
    this.#draw();
  }

  withdraw(asker) {
    if (this.#reasons.delete(asker)) this.#draw();
  }

  #draw() {
    const reasons = [...new Set(this.#reasons.values())].filter(Boolean);
    fill(this.#element, reasons.map((reason) => html("p", { class: "problem" }, reason)));
  }
}
