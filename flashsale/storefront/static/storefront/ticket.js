// One order as the shopper sees it: what became of it, in plain words, and what they can do.

import { isSet, timeUntil } from "./clock.js";
import { persist } from "./http.js";
import { noteOrder, sale } from "./live.js";
import { announce, ask, changed, say, setText } from "./page.js";
import { api, shopper } from "./shopper.js";

const CANCEL_WORDS = {
  held: "cancel-order",
  confirmed: "cancel-order",
  waiting: "cancel-waiting",
  entered: "cancel-entered",
};

const has = (order, status) => order.payments?.some((payment) => payment.status === status);

export class Ticket {
  element = document.getElementById("ticket").content.firstElementChild.cloneNode(true);
  #order;
  #outcome;
  #isBusy = false;

  constructor({ linked }) {
    this.linked = linked;
    this.#part("pay").onclick = () => this.#act(() => this.#pay());
    this.#part("cancel").onclick = () => this.#act(() => this.#cancel());
  }

  /** `name` is the variant's. `paying` is for a shopper who is back from the payment page. */
  show(order, name, { paying = false } = {}) {
    const { id, status, quantity, position } = (this.#order = order);
    const outcome = paying && ["held", "expired"].includes(status) ? "paying" : outcomeOf(order);
    const item = quantity > 1 ? say("item-many", { quantity, item: name }) : name;
    const [title, detail] = [say(outcome), say(`${outcome}-detail`, { item, position })];
    const cancel = outcome !== "paying" && !has(order, "kept") && CANCEL_WORDS[status];

    this.element.dataset.outcome = outcome;
    setText(this.#part("title"), title);
    setText(this.#part("detail"), detail);
    setText(this.#part("figure"), figureOf(order, outcome));
    setText(this.#part("money"), moneyNoteOf(order));
    setText(this.#part("cancel"), cancel ? say(cancel) : "");
    this.#part("cancel").hidden = !cancel || !shopper.token;
    this.#part("pay").hidden = outcome !== "held" || !sale.has_checkout || !shopper.token;
    this.#part("link").hidden = !this.linked || status === "pending" || status === "refused";
    this.#part("link").href = `${sale.orders_url}${id}/`;
    if (outcome !== this.#outcome) {
      setText(this.#part("error"), "");
      announce(`${title}. ${detail} ${figureOf(order, outcome)}`);
    }
    this.#outcome = outcome;
  }

  #part(name) {
    return this.element.querySelector(`[data-${name}]`);
  }

  async #act(action) {
    if (this.#isBusy) return;
    this.element.ariaBusy = this.#isBusy = true;
    setText(this.#part("error"), "");
    setText(this.#part("error"), (await action()) ?? "");
    this.element.ariaBusy = this.#isBusy = false;
    changed();
  }

  async #pay() {
    const { status, body } = await this.#post("checkout", 5000);
    if (status !== 200) return status === 409 ? body.detail : say("error-pay");
    location.assign(body.url);
  }

  async #cancel() {
    const asked = this.#order.status;
    // Someone who was promoted while the question stood has not agreed to give up a win.
    if (!(await ask(say(`ask-${CANCEL_WORDS[asked]}`))) || this.#order.status !== asked) return;
    const { status, body } = await this.#post("cancel", 30_000);
    this.element.focus(); // the button is about to go
    if (body?.order) noteOrder(body.order);
    if (status !== 200 && status !== 202) return say("error-cancel");
    noteOrder(body);
  }

  #post(action, patienceMs) {
    return persist(() => api("POST", `orders/${this.#order.id}/${action}`), patienceMs);
  }
}

function outcomeOf(order) {
  if (order.status === "confirmed" && has(order, "kept")) return "paid";
  if (order.status !== "refused") return order.status;
  if (order.reason !== "sold_out") return order.reason;
  if (sale.draw && Date.parse(order.received_at) < Date.parse(sale.opens_at)) return "not-drawn";
  return order.quantity > 1 ? "too-few" : "sold_out";
}

function figureOf({ expires_at, place }, outcome) {
  if (outcome === "held" && isSet()) return say("time-left", { time: timeUntil(expires_at) });
  return outcome === "waiting" && place ? say("place", { place }) : "";
}

function moneyNoteOf(order) {
  if (order.status === "held" && !sale.has_checkout) return say("pay-elsewhere");
  // Money can be owed back though the order's own status does not say so.
  const owed = ["refund_due", "refunded"].find((status) => has(order, status));
  return owed && owed !== order.status ? say(`extra-${owed}`) : "";
}
