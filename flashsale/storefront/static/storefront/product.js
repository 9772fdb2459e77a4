// One product's card: its choice, its button and its orders.

import { beginAttempt, failures, pendingOrder, pursue } from "./attempts.js";
import { changed } from "./changes.js";
import { Choice } from "./choice.js";
import { timeUntil } from "./clock.js";
import { connection } from "./live.js";
import { hintFor, offerFor } from "./offer.js";
import { ask, money, say, setChildren, setText } from "./page.js";
import { signInUrl } from "./shopper.js";
import { isStanding, newPrices, opensAt, orders, sale } from "./state.js";
import { Ticket } from "./ticket.js";
import { noteVariant, variantOf } from "./variants.js";

const MAX_TICKETS = 5;
const BUYING = new Set(["buy", "another", "new-price", "enter", "change-entry"]);
const JOINING_LIST = new Set(["wait", "wait-again"]);
const SIGNING_IN = new Set(["sign-in", "sign-in-to-enter"]);
// The waiting list's tick stays through these, so that nothing moves when they end.
const ABOUT_TO_BUY = new Set(["loading", "countdown", "paused", "ordering", ...SIGNING_IN]);

const isOrder = (offer) => BUYING.has(offer) || JOINING_LIST.has(offer);

export class Product {
  #tickets = new Map();
  #complaint = null;
  #hasActed = false; // in this run of quick clicks

  constructor(element) {
    const form = element.querySelector("form");
    this.element = element;
    this.id = element.dataset.product;
    this.choice = new Choice(form, this.id);
    this.priceRange = this.#part("price").textContent;
    this.choice.options.forEach((option, sku) => noteVariant(sku, this.id, option.dataset.name));
    form.oninput = () => this.#complain(null);
    // A result can come between the two clicks of a double click, or the beats of a held key.
    form.onkeydown = (event) => !(event.repeat && event.key === "Enter");
    this.#part("buy").onclick = ({ detail }) => {
      if (detail < 2) this.#hasActed = false;
      return !this.#hasActed;
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
  }

  draw() {
    pursue(this.id);
    const offer = this.#offer();
    const price = this.#price();
    const button = this.#part("buy");
    const hint = hintFor(offer, this.#orders());
    const error = this.#complaint ?? failures.get(this.id);
    setText(button, say(`button-${offer}`, { time: timeUntil(opensAt()), price }));
    button.ariaDisabled = !isOrder(offer) && !SIGNING_IN.has(offer);
    const mayMissOut = BUYING.has(offer) || ABOUT_TO_BUY.has(offer);
    this.#part("waitlist").hidden = !sale.has_waitlist || !mayMissOut;
    setText(this.#part("price"), price);
    setText(this.#part("hint"), hint ? say(`hint-${hint}`) : "");
    setText(this.#part("error"), error ? say(`error-${error}`) : "");
    this.choice.drawStock();
    this.#drawTickets();
  }

  #part(name) {
    return this.element.querySelector(`[data-${name}]`);
  }

  #complain(about) {
    this.#complaint = about;
    changed();
  }

  #price() {
    const { sku, price, options } = this.choice;
    if (newPrices.has(sku)) return money(price, sale.currency);
    return options.get(sku)?.dataset.cost ?? this.priceRange;
  }

  /** Latest first. */
  #orders() {
    const own = [...orders.values()].filter(({ sku }) => variantOf(sku).product === this.id);
    return own.sort((a, b) => Date.parse(b.received_at) - Date.parse(a.received_at));
  }

  #offer() {
    return offerFor(this.choice, this.#orders(), Boolean(pendingOrder(this.id)));
  }

  async #submit() {
    const offer = this.#offer();
    if (SIGNING_IN.has(offer)) return location.assign(signInUrl(`#${this.element.id}`));
    if (!isOrder(offer) || !this.choice.form.reportValidity()) return;
    if (!this.choice.sku) {
      this.element.querySelector("[name=sku]").focus();
      return this.#complain("choose");
    }
    this.#hasActed = true;
    // Read before any question, while it is what the shopper sees.
    const body = { ...this.choice.wanted, max_price: this.choice.price };
    body.waitlist ||= JOINING_LIST.has(offer);
    const standing = this.#orders().filter(isStanding);
    const entry = standing.find((order) => order.status === "entered");
    if (standing.length && !entry && !(await ask(say("ask-another")))) return;

    beginAttempt(this.id, body, entry?.id);
    this.draw();
    this.#part("tickets").scrollIntoView({ block: "nearest" });
  }

  #drawTickets() {
    const decided = this.#orders().map((order) => ({ order, connection: connection() }));
    const belongsHere = ({ sku }) => this.choice.options.has(sku) || variantOf(sku).isOffPage;
    const shown = [pendingOrder(this.id), ...decided]
      .filter((each) => each && belongsHere(each.order))
      .filter(({ order }, index) => !index || isStanding(order))
      .slice(0, MAX_TICKETS);
    const ticketFor = (id) => this.#tickets.get(id) ?? new Ticket({ linked: true });
    this.#tickets = new Map(shown.map(({ order }) => [order.id, ticketFor(order.id)]));
    // Oldest first, so that the latest is the one announced.
    for (const { order, connection } of shown.reverse()) {
      this.#tickets.get(order.id).show(order, connection, { name: variantOf(order.sku).name });
    }
    setChildren(this.#part("tickets"), [...this.#tickets.values()].map((each) => each.element));
  }
}
