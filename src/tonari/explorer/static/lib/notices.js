// The reasons why a view's questions were refused. Each stays until its asker gets an answer.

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
