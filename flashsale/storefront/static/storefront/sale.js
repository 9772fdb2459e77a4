// The sale page.

import { partsUntil, startClock, twoDigits } from "./clock.js";
import { followSale, orders, sale, stock } from "./live.js";
import { announce, onChange, say, setText } from "./page.js";
import { phase } from "./phase.js";
import { Product } from "./product.js";
import { meetShopper, shopper } from "./shopper.js";

const byId = (id) => document.getElementById(id);
let products = [];

function drawPhase() {
  const isGone = stock.size > 0 && ![...stock.values()].some(Boolean);
  const stage = phase() === "open" && isGone ? "gone" : phase();
  const badge = byId("phase");
  if (stage === "loading" || stage === badge.dataset.phase) return;
  setText(badge, say(`phase-${stage}`));
  if (badge.dataset.phase) announce(badge.textContent);
  badge.dataset.phase = stage;
}

function drawCountdown() {
  const [caption, moment] = {
    upcoming: ["until-opening", sale.opens_at],
    entering: ["until-draw", sale.opens_at],
    open: ["until-closing", sale.closes_at],
  }[phase()] ?? [];
  const countdown = byId("countdown");
  countdown.hidden = !moment;
  if (!moment) return;
  setText(countdown.querySelector("[data-caption]"), say(caption));
  const digits = countdown.querySelectorAll("[data-digits]");
  partsUntil(moment).forEach((part, index) => setText(digits[index], twoDigits(part)));
}

function drawShopper() {
  const needsAccount = { accounts: true, guests: phase() === "entering" }[sale.access];
  const isInvited = needsAccount && shopper.isKnown && !shopper.name && phase() !== "ended";
  byId("invitation").hidden = !isInvited;
  byId("signed-in").hidden = !shopper.name;
  setText(byId("signed-in"), say("signed-in", shopper));
}

/** A hold can be out of sight: far down, or on another page of the sale. */
function drawReminder() {
  const held = [...orders.values()].find((order) => order.status === "held");
  byId("reminder").hidden = !held || (products.length === 1 && products[0].choices.has(held.sku));
  if (held) byId("reminder").firstElementChild.href = `${sale.orders_url}${held.id}/`;
}

function drawProducts() {
  if (!products[0]?.element.isConnected) {
    // The first time, or the merchant has changed the products.
    const chosen = products.map((product) => product.sku);
    products = [...document.querySelectorAll("[data-product]")].map((card) => new Product(card));
    products.forEach((product) => chosen.forEach((sku) => product.choose(sku)));
  }
  products.forEach((product) => product.draw());
}

[drawPhase, drawCountdown, drawShopper, drawProducts, drawReminder].forEach(onChange);
startClock(() => sale.opens_at);
meetShopper(sale.access === "guests" && "allowed");
followSale(() => true);
