// One order on the page: what `describe` says of it, and its buttons.

import { cancel } from "./attempts.js";
import { changed } from "./changes.js";
import { describe } from "./describe.js";
import { isUnknown, persist } from "./http.js";
import { announce, ask, byId, say, setText } from "./page.js";
import { api, shopper, signInUrl } from "./shopper.js";
import { orders } from "./state.js";

const TEXTS = ["title", "detail", "figure", "total", "money", "stale"];

export class Ticket {
  element = byId("ticket").content.firstElementChild.cloneNode(true);
  #order;
  #view = {};
  #isBusy = false;

  constructor({ linked }) {
    this.linked = linked;
    this.#part("pay").onclick = () => this.#act(() => this.#pay());
    this.#part("cancel").onclick = () => this.#act(() => this.#cancel());
  }

  /** Takes what `describe` takes. */
  show(order, connection, options) {
    const view = describe(order, connection, options);
    this.element.dataset.outcome = view.outcome;
    TEXTS.forEach((name) => setText(this.#part(name), view[name]));
    setText(this.#part("cancel"), view.cancel ? say(view.cancel) : "");
    this.#part("cancel").hidden = !view.cancel || !shopper.token;
    this.#part("pay").hidden = !view.canPay || !shopper.token;
    this.#part("address").hidden = !view.needsAddress;
    this.#part("address").href = signInUrl();
    setText(this.#part("link"), view.link);
    this.#part("link").hidden = !view.link || !this.linked;
    this.#part("link").href = view.url;
    if (view.outcome !== this.#view.outcome) {
      setText(this.#part("error"), "");
      announce(`${view.title}. ${view.detail} ${view.figure}`);
    }
    [this.#order, this.#view] = [order, view];
  }

  #part(name) {
    return this.element.querySelector(`[data-${name}]`);
  }

  /** An action resolves to what went wrong, if anything did. */
  async #act(action) {
    if (this.#isBusy) return;
    this.element.ariaBusy = this.#isBusy = true;
    setText(this.#part("error"), "");
    const error = await action();
    setText(this.#part("error"), error ?? "");
    this.element.ariaBusy = this.#isBusy = false;
    changed();
  }

  async #pay() {
    const post = () => api("POST", `orders/${this.#order.id}/checkout`);
    const { status, body } = await persist(post, 5000);
    if (status !== 200) return status === 409 ? body.detail : say("error-pay");
    location.assign(body.url);
  }

  async #cancel() {
    const seen = this.#order;
    if (!(await ask(say(`ask-${this.#view.cancel}`)))) return;
    const answer = await persist(() => cancel(seen), 30_000);
    this.element.focus(); // the button is about to go
    const { status } = orders.get(seen.id);
    if (answer.status === 200 || status === "cancelled") return;
    if (status !== seen.status) return say("error-overtaken");
    return say(isUnknown(answer) ? "error-cancel-unknown" : "error-cancel");
  }
}
