// Sends requests to one route of the server, and passes the responses on to be shown.
//
// Only one request is under way at a time, and only the newest question waits behind it. So replies
// cannot overtake each other, and a dragged slider builds up no queue.

import { explainFailure, whileBusy } from "./activity.js";

class Refusal extends Error {}

async function post(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(`_api/${route}`, { method: "POST", headers, body, signal });
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply.json();
}

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Channel {
  #route;
  #show;
  #notices;
  #options;
  #newest = null; // the last question, as JSON
  #waiting = null;
  #call = null; // aborts the request that is under way
  #orders = Promise.resolve();

  /**
   * `show(answer, question)` draws an answer. The options are for slow questions:
   * - `patience`: wait so many milliseconds for a newer question, and hang up when one comes;
   * - `dims`: elements that fade while they are out of date.
   * With `refused(reason)`, a view may mend the cause of a refusal; it then returns true.
   */
  constructor(route, show, notices, { patience = null, dims = [], refused = null } = {}) {
    this.#route = route;
    this.#show = show;
    this.#notices = notices;
    this.#options = { patience, dims, refused };
  }

  /** Whether the answer being shown is to the newest question. */
  get isCurrent() {
    return this.#waiting === null;
  }

  /** Returns false, and does nothing, if the question is the same as the last. */
  ask(question) {
    const body = JSON.stringify(question);
    if (body === this.#newest) return false;
    this.#newest = this.#waiting = body;
    if (!this.#call) whileBusy(() => this.#workThrough());
    else if (this.#options.patience !== null) this.#call.abort();
    return true;
  }

  /** For a request that changes something: each is sent in its turn, and none is skipped. */
  send(order) {
    const earlier = this.#orders;
    this.#orders = whileBusy(async () => {
      await earlier;
      const answer = await this.#answerTo(JSON.stringify(order), new AbortController().signal);
      if (answer) this.#show(answer, order);
    });
  }

  cancel() {
    this.#newest = this.#waiting = null;
    this.#call?.abort();
    this.#notices.withdraw(this);
  }

  async #workThrough() {
    this.#dim(true);
    try {
      while (this.#waiting !== null) {
        const body = this.#waiting;
        this.#waiting = null;
        this.#call = new AbortController();
        const answer = await this.#answerTo(body, this.#call.signal);
        if (answer && !this.#call.signal.aborted) this.#show(answer, JSON.parse(body));
      }
    } finally {
      this.#call = null;
    }
  }

  async #answerTo(body, signal) {
    try {
      if (this.#options.patience) await sleep(this.#options.patience);
      const answer = await post(this.#route, body, signal);
      this.#notices.withdraw(this);
      this.#dim(!this.isCurrent);
      return answer;
    } catch (error) {
      if (signal.aborted) return null;
      const isRefusal = error instanceof Refusal;
      if (isRefusal && this.isCurrent && this.#options.refused?.(error.message)) return null;
      if (!isRefusal) this.#newest = null; // so that the same question may be tried again
      this.#notices.post(this, isRefusal ? error.message : explainFailure(error));
      return null;
    }
  }

  #dim(isStale) {
    for (const element of this.#options.dims) element.classList.toggle("stale", isStale);
  }
}
