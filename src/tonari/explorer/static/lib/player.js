// Back, Play and Step buttons and a slider, which move a view's `step` setting through its steps.

export const LAST = -1;

const MILLISECONDS = { whole: 14_000, slowest: 900, fastest: 25 };

export class Player {
  #parts;
  #settings;
  #timer = null;
  #last = null;

  constructor(parts, settings) {
    this.#parts = parts;
    this.#settings = settings;
    const byHand = (target) => () => {
      this.#pause();
      if (this.#last !== null) this.#goTo(target());
    };
    parts.play.onclick = () => (this.#timer ? this.#pause() : this.#play());
    parts.back.onclick = byHand(() => this.position - 1);
    parts.forward.onclick = byHand(() => (this.position % this.#last) + 1);
    parts.position.oninput = byHand(() => Number(parts.position.value));
  }

  /** From 0 to the last step. */
  get position() {
    const { step } = this.#settings.values;
    return step >= 0 && step < this.#last ? step : this.#last;
  }

  /** Say which step is the last, and get the position. */
  show(last) {
    this.#last = last;
    Object.assign(this.#parts.position, { max: last, value: this.position });
    return this.position;
  }

  #goTo(position) {
    this.#settings.set({ step: position >= this.#last ? LAST : Math.max(position, 0) });
  }

  #pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.#parts.play.textContent = "Play";
  }

  #play() {
    if (this.#last === null) return;
    if (this.position === this.#last) this.#goTo(0);
    this.#parts.play.textContent = "Pause";
    const advance = () => {
      this.#goTo(this.position + 1);
      if (this.position === this.#last || !this.#parts.play.offsetParent) this.#pause();
    };
    const { whole, slowest, fastest } = MILLISECONDS;
    this.#timer = setInterval(advance, Math.max(fastest, Math.min(slowest, whole / this.#last)));
  }
}
