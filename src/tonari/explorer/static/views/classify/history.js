// Remembers each step that changed the points, so that it can be undone and done again.

const OF_A_STEP = ["added", "removed", "seed", "problem"];
const OF_A_SCENE = [...OF_A_STEP, "n", "overlap", "metric", "edit", "condense"];

export class History {
  #settings;
  #past = [];
  #future = [];
  #accepted = null;

  constructor(settings, parts) {
    this.#settings = settings;
    parts.undo.onclick = () => this.#undo();
    parts.redo.onclick = () => this.#redo();
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && parts.undo.offsetParent && event.key.toLowerCase();
      if (key !== "z" && key !== "y") return;
      event.preventDefault();
      if (key === "z" && !event.shiftKey) this.#undo();
      else this.#redo();
    });
    settings.watch(() => {
      parts.undo.disabled = !this.#past.length;
      parts.redo.disabled = !this.#future.length;
    });
    // The steps that led to one example must never be applied to another.
    settings.watchBookmarks(() => ([this.#past, this.#future, this.#accepted] = [[], [], null]));
  }

  /** Make a change as one step. */
  change(changes) {
    this.#go([...this.#past, this.#current(OF_A_STEP)], [], changes);
  }

  /** Remember that the server could draw the present scene. */
  accept() {
    this.#accepted = [this.#past, this.#future, this.#current(OF_A_SCENE)];
  }

  /** Go back to the last accepted scene, as if nothing had followed. Returns false if there is none. */
  revert() {
    const accepted = this.#accepted;
    this.#accepted = null;
    if (accepted) this.#go(...accepted);
    return Boolean(accepted);
  }

  #undo() {
    const step = this.#past.at(-1);
    if (step) this.#go(this.#past.slice(0, -1), [...this.#future, this.#current(OF_A_STEP)], step);
  }

  #redo() {
    const step = this.#future.at(-1);
    if (step) this.#go([...this.#past, this.#current(OF_A_STEP)], this.#future.slice(0, -1), step);
  }

  #current(names) {
    return Object.fromEntries(names.map((name) => [name, this.#settings.values[name]]));
  }

  #go(past, future, changes) {
    [this.#past, this.#future] = [past, future];
    this.#settings.set(changes);
  }
}
