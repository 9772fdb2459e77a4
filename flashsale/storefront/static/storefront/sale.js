// The sale page.

import "./site.js";
import { onChange } from "./changes.js";
import { hasPassed, partsUntil, startClock, twoDigits } from "./clock.js";
import { drawInvitation } from "./invitation.js";
import { followSale } from "./live.js";
import { announce, byId, say, setText } from "./page.js";
import { Product } from "./product.js";
import { drawReminders } from "./reminder.js";
import { meetShopper, shopper, signInUrl } from "./shopper.js";
import { opensAt, orders, phase, sale, stock } from "./state.js";

const isSoldHere = sale.access !== "api";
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

/** The countdown's caption, and the moment that it counts down to if there is one. */
function nextMoment() {
  if (phase() === "ended") return ["phase-ended"];
  if (!hasPassed(opensAt())) {
    if (sale.draw) return ["until-draw", opensAt()];
    return [opensAt() === sale.opens_at ? "until-opening" : "until-early", opensAt()];
  }
  return sale.closes_at ? ["until-closing", sale.closes_at] : ["opened"];
}

/** Once shown it stays, or the button would move from under a waiting finger. */
function drawCountdown() {
  if (phase() === "loading") return;
  const [caption, moment] = nextMoment();
  const countdown = byId("countdown");
  if (moment) countdown.hidden = false;
  setText(countdown.querySelector("[data-caption]"), say(caption));
  const parts = moment ? partsUntil(moment) : [0, 0, 0, 0];
  const digits = countdown.querySelectorAll("[data-digits]");
  parts.forEach((part, index) => setText(digits[index], twoDigits(part)));
}

function drawShopper() {
  const invitation = byId("invitation");
  const isEarly = sale.early_opens_at && phase() === "upcoming"; // an address may be invited
  const needsAccount = sale.access === "guests" ? phase() === "entering" || isEarly : isSoldHere;
  if (needsAccount && shopper.isKnown && phase() !== "ended") invitation.hidden = false;
  if (shopper.name) invitation.hidden = true;
  byId("signed-in").hidden = !shopper.name;
  setText(byId("signed-in"), say("signed-in", shopper));
}

function drawProducts() {
  // A card that the merchant has changed is a new element.
  const known = new Map(products.map((product) => [product.element, product]));
  const cards = [...document.querySelectorAll("[data-product]")];
  products = cards.map((card) => known.get(card) ?? new Product(card));
  products.forEach((product) => product.draw());
}

/** A hold can be out of sight: far down, or on another page of the sale. */
function drawHoldBanner() {
  const held = [...orders.values()].find((order) => order.status === "held");
  const isInSight = products.length === 1 && products[0].choice.options.has(held?.sku);
  byId("reminder").hidden = !held || isInSight;
  if (held) byId("reminder").firstElementChild.href = `${sale.orders_url}${held.id}/`;
}

byId("sign-in").href = signInUrl();
[drawPhase, drawCountdown, drawShopper, drawProducts, drawHoldBanner].forEach(onChange);
if (isSoldHere) onChange(drawInvitation);
onChange(drawReminders);
startClock(opensAt);
meetShopper(byId("shopper").href);
followSale(() => true);
