// One product's card: its sizes, its button and its orders.

import { beginAttempt, failures, openAttempt } from "./attempts.js";
import { timeUntil } from "./clock.js";
import { orders, sale, stock } from "./live.js";
import { ask, changed, say, setText } from "./page.js";
import { phase } from "./phase.js";
import { shopper } from "./shopper.js";
import { Ticket } from "./ticket.js";

const FEW = 10;
const MAX_TICKETS = 5;
const STANDING = new Set(["confirmed", "held", "waiting", "entered"]);
const ORDERING = new Set(["buy", "another", "enter", "wait"]);
const SIGNING_IN = new Set(["sign-in", "sign-in-to-enter"]);

const numbers = new Intl.NumberFormat(document.documentElement.lang);
const isStanding = (order) => STANDING.has(order.status);
const unitsOf = (some) => some.filter(isStanding).reduce((sum, order) => sum + order.quantity, 0);
const reaches = (units, limit) => limit !== null && units >= limit;

export class Product {
  #tickets = new Map();
  #complaint = null;

  constructor(element) {
    this.element = element;
    this.id = element.dataset.product;
    this.form = element.querySelector("form");
    this.priceRange = this.#part("price").textContent;
    this.choices = new Map([...this.form.querySelectorAll("[data-cost]")].map((c) => [c.value, c]));
    this.form.onchange = () => this.#complain(null);
    // A result can come between the two clicks of a double click, or the beats of a held key.
    this.form.onkeydown = (event) => !(event.repeat && event.key === "Enter");
    this.#part("buy").onclick = (event) => event.detail < 2;
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
  }

  get sku() {
    return new FormData(this.form).get("sku") || null;
  }

  choose(sku) {
    const choice = this.choices.get(sku);
    if (choice) choice.checked = choice.selected = true;
  }

  draw() {
    const offer = this.#offer();
    const button = this.#part("buy");
    const error = this.#complaint ?? failures.get(this.id);
    setText(button, say(`button-${offer}`, { time: timeUntil(sale.opens_at) }));
    button.ariaDisabled = !ORDERING.has(offer) && !SIGNING_IN.has(offer);
    this.#part("waitlist").hidden = !sale.has_waitlist || !ORDERING.has(offer) || offer === "wait";
    setText(this.#part("price"), this.choices.get(this.sku)?.dataset.cost ?? this.priceRange);
    setText(this.#part("error"), error ? say(`error-${error}`) : "");
    this.choices.forEach(drawStock);
    this.#drawTickets();
  }

  #part(name) {
    return this.element.querySelector(`[data-${name}]`);
  }

  #complain(about) {
    this.#complaint = about;
    changed();
  }

  /** Latest first. */
  #orders() {
    const own = [...orders.values()].filter((order) => this.choices.has(order.sku));
    return own.sort((a, b) => Date.parse(b.received_at) - Date.parse(a.received_at));
  }

  /** What the button is for just now. */
  #offer() {
    const stage = phase();
    if (sale.access === "api") return "elsewhere";
    if (openAttempt(this.id)) return "in-line";
    if (["loading", "ended", "paused"].includes(stage)) return stage;
    if (stage === "upcoming") return "countdown";
    if (sale.preview) return "preview";
    if (!shopper.isKnown) return "loading";
    if (stage === "entering" && !shopper.name) return "sign-in-to-enter";
    if (!shopper.token) return "sign-in";

    const own = this.#orders();
    if (own.some((order) => order.status === "entered")) return "entered";
    if (reaches(unitsOf(own), sale.limit_per_buyer)) return "limit";
    if (reaches(unitsOf([...orders.values()]), sale.sale_limit_per_buyer)) return "limit";
    if (stage === "entering") return "enter";
    const wanted = this.sku ? [this.sku] : [...this.choices.keys()];
    if (wanted.every((sku) => stock.get(sku) === 0)) return sale.has_waitlist ? "wait" : "sold-out";
    return unitsOf(own) ? "another" : "buy";
  }

  async #submit() {
    const offer = this.#offer();
    if (SIGNING_IN.has(offer)) return document.querySelector("#invitation a").click();
    if (!ORDERING.has(offer) || !this.form.reportValidity()) return;
    if (!this.sku) {
      this.form.querySelector("[name=sku]").focus();
      return this.#complain("choose");
    }
    if (unitsOf(this.#orders()) && !(await ask(say("ask-another")))) return;

    const fields = new FormData(this.form);
    beginAttempt(this.id, {
      sku: this.sku,
      quantity: Number(fields.get("quantity") ?? 1),
      waitlist: offer === "wait" || fields.has("waitlist"),
    });
    this.draw();
    this.#part("tickets").scrollIntoView({ block: "nearest" });
  }

  #drawTickets() {
    const attempt = openAttempt(this.id);
    const all = this.#orders();
    if (attempt && !orders.has(attempt.id) && this.choices.has(attempt.body.sku)) {
      all.unshift({ id: "", status: "pending", ...attempt.body });
    }
    const shown = all.filter((order, index) => !index || isStanding(order)).slice(0, MAX_TICKETS);
    const ticketFor = (id) => this.#tickets.get(id) ?? new Ticket({ linked: true });
    this.#tickets = new Map(shown.map(({ id }) => [id, ticketFor(id)]));
    // Oldest first, so that the latest is the one announced.
    for (const order of [...shown].reverse()) {
      this.#tickets.get(order.id).show(order, this.choices.get(order.sku).dataset.name);
    }
    // Moving an element takes the focus from it, so they are left alone unless the list differs.
    const list = this.#part("tickets");
    const elements = [...this.#tickets.values()].map((ticket) => ticket.element);
    const isSame = elements.every((element, index) => list.children[index] === element);
    if (!isSame || list.children.length > elements.length) list.replaceChildren(...elements);
  }
}

function drawStock(choice, sku) {
  const count = stock.get(sku);
  if (count === undefined || choice.dataset.count === String(count)) return;
  choice.dataset.count = count;
  const text = count ? say("stock-left", { count: numbers.format(count) }) : say("stock-none");
  if (choice instanceof HTMLOptionElement) {
    setText(choice, `${choice.dataset.label} · ${text}`);
  } else {
    choice.parentElement.dataset.stock = count > FEW ? "plenty" : count ? "few" : "none";
    setText(choice.parentElement.querySelector("small"), text);
  }
}
