// A view's settings. Those that differ from their defaults are kept in the address.

// Browsers refuse to change the address as often as a slider moves.
const ADDRESS_DELAY_MILLISECONDS = 300;

function parsed(text, like) {
  if (typeof like === "boolean") return text === "true";
  return typeof like === "number" ? Number(text) : text;
}

export class Settings {
  #tab;
  #defaults;
  #watchers = [];
  #bookmarkWatchers = [];
  #timer;

  /** `tab` is the view's link, which remembers the settings while another view is shown. */
  constructor(tab, defaults) {
    this.#tab = tab;
    this.#defaults = defaults;
    this.values = { ...defaults };
  }

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  /** `watcher()` is called before an address brings other values, as coming back to a tab does not. */
  watchBookmarks(watcher) {
    this.#bookmarkWatchers.push(watcher);
  }

  /** All the values that an address's query stands for. */
  parse(query) {
    const given = new URLSearchParams(query);
    const entries = Object.entries(this.#defaults).map(([name, value]) => [
      name,
      given.has(name) ? parsed(given.get(name), value) : value,
    ]);
    return Object.fromEntries(entries);
  }

  /** Take all the values from an address. */
  open(values) {
    const isOther = Object.entries(values).some(([name, value]) => value !== this.values[name]);
    if (isOther) for (const watcher of this.#bookmarkWatchers) watcher();
    this.set(values);
  }

  set(changes) {
    this.note(changes);
    for (const watcher of this.#watchers) watcher(this.values);
  }

  /** Change values and the address, and tell no watcher. */
  note(changes) {
    Object.assign(this.values, changes);
    this.#remember();
  }

  #remember() {
    const isChanged = ([name, value]) => value !== this.#defaults[name];
    const query = String(new URLSearchParams(Object.entries(this.values).filter(isChanged)));
    this.#tab.hash = this.#tab.dataset.view + (query && `?${query}`);
    const address = location.href;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      const hasLeft = location.href !== address || !this.#tab.ariaCurrent;
      if (!hasLeft) history.replaceState(null, "", this.#tab.hash);
    }, ADDRESS_DELAY_MILLISECONDS);
  }
}
