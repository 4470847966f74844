// Shows the server's error messages. Each stays until the same request next succeeds.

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
    const reasons = [...new Set(this.#reasons.values())];
    fill(this.#element, reasons.map((reason) => html("p", { class: "problem" }, reason)));
  }
}
