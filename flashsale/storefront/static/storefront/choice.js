// What the shopper has chosen on a card. It outlasts a reload, a sign-in and a merchant's change.

import { say, setText } from "./page.js";
import { newPrices, sale, stock } from "./state.js";
import { thisTab } from "./storage.js";

const FEW = 10;

export class Choice {
  #fields;

  constructor(form, product) {
    const slot = `choice/${sale.slug}/${product}`;
    const remember = () => (thisTab[slot] = JSON.stringify(this.wanted));
    this.form = form;
    this.#fields = form.elements;
    this.options = new Map([...form.querySelectorAll("[data-cost]")].map((o) => [o.value, o]));
    if (this.#isTouched()) remember(); // before the scripts had loaded
    else if (thisTab[slot]) this.#restore(JSON.parse(thisTab[slot]));
    form.addEventListener("input", remember);
  }

  get sku() {
    return new FormData(this.form).get("sku") || null;
  }

  get wanted() {
    const { quantity, waitlist } = this.#fields;
    return { sku: this.sku, quantity: Number(quantity?.value ?? 1), waitlist: waitlist.checked };
  }

  /** The unit price that is shown, as a decimal string. */
  get price() {
    return newPrices.get(this.sku) ?? this.options.get(this.sku)?.dataset.amount;
  }

  drawStock() {
    for (const [sku, option] of this.options) {
      const count = stock.get(sku);
      if (count === undefined || option.dataset.count === String(count)) continue;
      option.dataset.count = count;
      const text = count ? say("stock-left", { count }) : say("stock-none");
      if (option instanceof HTMLOptionElement) {
        setText(option, `${option.dataset.label} · ${text}`);
      } else {
        option.parentElement.dataset.stock = count > FEW ? "plenty" : count ? "few" : "none";
        setText(option.parentElement.querySelector("small"), text);
      }
    }
  }

  #isTouched() {
    const { sku, quantity, waitlist } = this.wanted;
    return (sku && this.options.size > 1) || quantity !== 1 || waitlist;
  }

  #restore({ sku, quantity, waitlist }) {
    const option = this.options.get(sku);
    if (option) option.checked = option.selected = true;
    if (this.#fields.quantity && quantity) this.#fields.quantity.value = quantity;
    this.#fields.waitlist.checked = waitlist;
  }
}
