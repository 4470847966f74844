// Back, Play and Step buttons and a slider, which move a view's `step` setting through its steps.

export const LAST = -1;

const MILLISECONDS = { whole: 14_000, slowest: 900, fastest: 25 };

export class Player {
  #parts;
  #settings;
  #needs;
  #isPlaying = false;
  #timer;
  #last = null;

  /** `needs` are the settings under which there are steps to show. Using the player sets them. */
  constructor(parts, settings, needs = {}) {
    this.#parts = parts;
    this.#settings = settings;
    this.#needs = needs;
    const byHand = (target) => () => {
      this.#pause();
      this.#goTo(this.#last === null ? 0 : target());
    };
    parts.play.onclick = () => (this.#isPlaying ? this.#pause() : this.#play());
    parts.back.onclick = byHand(() => this.position - 1);
    parts.forward.onclick = byHand(() => (this.position % this.#last) + 1);
    parts.position.oninput = byHand(() => Number(parts.position.value));
    settings.watchBookmarks(() => this.#pause());
    settings.watch((values) => Object.keys(needs).some((name) => values[name] !== needs[name]) && this.#pause());
  }

  /** From 0 to the last step. */
  get position() {
    const { step } = this.#settings.values;
    return step >= 0 && step < this.#last ? step : this.#last;
  }

  /** Say which step is the last, or null while that is unknown, and get the position. */
  show(last) {
    this.#last = last;
    Object.assign(this.#parts.position, { max: last ?? 1, value: this.position ?? 0 });
    return this.position;
  }

  #goTo(position) {
    const isLast = position >= (this.#last ?? Infinity);
    this.#settings.set({ ...this.#needs, step: isLast ? LAST : Math.max(position, 0) });
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#isPlaying = false;
    this.#parts.play.textContent = "Play";
  }

  #play() {
    this.#isPlaying = true;
    this.#parts.play.textContent = "Pause";
    this.#goTo(this.position === this.#last ? 0 : this.position);
    this.#advanceSoon();
  }

  /** Until the steps have come, it only waits. */
  #advanceSoon() {
    const { whole, slowest, fastest } = MILLISECONDS;
    const advance = () => {
      if (this.#last !== null) this.#goTo(this.position + 1);
      if (this.#settings.values.step === LAST || !this.#parts.play.offsetParent) this.#pause();
      else this.#advanceSoon();
    };
    this.#timer = setTimeout(advance, Math.max(fastest, Math.min(slowest, whole / this.#last)));
  }
}
