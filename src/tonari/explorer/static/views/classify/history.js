// Remembers each step that changed the points, so that it can be undone.

const SETTINGS = ["added", "removed", "seed", "problem"];

export class History {
  #settings;
  #button;
  #steps = [];

  constructor(settings, button) {
    this.#settings = settings;
    this.#button = button;
    button.disabled = true;
    button.onclick = () => this.undo();
    addEventListener("keydown", (event) => {
      const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
      if (isUndo && button.offsetParent) this.undo();
    });
  }

  /** Make a change as one step. */
  change(changes) {
    this.#steps.push(Object.fromEntries(SETTINGS.map((name) => [name, this.#settings.values[name]])));
    this.#button.disabled = false;
    this.#settings.set(changes);
  }

  /** Returns false if there was no step to undo. */
  undo() {
    const step = this.#steps.pop();
    this.#button.disabled = !this.#steps.length;
    if (step) this.#settings.set(step);
    return Boolean(step);
  }
}
