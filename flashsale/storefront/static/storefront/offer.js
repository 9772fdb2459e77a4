// What a product's button is for just now.

import { hasPassed, now } from "./clock.js";
import { outcomeOf } from "./describe.js";
import { shopper } from "./shopper.js";
import { invitation, isStanding, newPrices, orders, phase, sale, stock } from "./state.js";

// A change withdraws one entry and makes another, and the draw must not fall between the two.
const LAST_CHANGE_MS = 30_000;
const LIST_STAYS_FULL_MS = 60_000;

const unitsOf = (some) => some.filter(isStanding).reduce((sum, order) => sum + order.quantity, 0);
const reaches = (units, limit) => limit !== null && units >= limit;

/** `own` are the shopper's orders for the product, latest first. */
export function offerFor(choice, own, isOrdering) {
  const stage = phase();
  if (sale.access === "api") return "elsewhere";
  if (isOrdering) return "ordering";
  if (["loading", "ended", "paused"].includes(stage)) return stage;
  if (stage === "upcoming") return "countdown";
  if (sale.preview) return "preview";
  if (!shopper.isKnown) return "loading";
  if (stage === "entering" && !shopper.name) return "sign-in-to-enter";
  if (!shopper.token) return "sign-in";
  if (sale.access === "invited" && !invitation.isInvited) {
    return invitation.isKnown ? "uninvited" : "loading";
  }

  const entry = own.find((order) => order.status === "entered");
  if (entry) return mayChange(entry, choice.wanted) ? "change-entry" : "entered";
  if (isAtLimit(own, () => true)) {
    return isAtLimit(own, (order) => order.status !== "waiting") ? "limit" : "waiting";
  }
  if (stage === "entering") return "enter";
  const wanted = choice.sku ? [choice.sku] : [...choice.options.keys()];
  if (wanted.every((sku) => stock.get(sku) === 0)) return offerWithNoStock(choice.sku, own);
  if (newPrices.has(choice.sku)) return "new-price";
  return own.some(isStanding) ? "another" : "buy";
}

/** What the button alone would leave unexplained, if anything. */
export function hintFor(offer, own) {
  if (offer === "waiting") return "waiting";
  const [latest, earlier] = own;
  const isChangeRefused = latest?.status === "refused" && earlier?.status === "cancelled";
  return isChangeRefused && sale.draw && !hasPassed(sale.opens_at) ? "entry-gone" : null;
}

function mayChange(entry, { sku, quantity }) {
  const differs = sku && (sku !== entry.sku || quantity !== entry.quantity);
  return differs && now() < Date.parse(sale.opens_at) - LAST_CHANGE_MS;
}

function isAtLimit(own, counts) {
  return (
    reaches(unitsOf(own.filter(counts)), sale.limit_per_buyer) ||
    reaches(unitsOf([...orders.values()].filter(counts)), sale.sale_limit_per_buyer)
  );
}

function offerWithNoStock(sku, own) {
  if (!sale.has_waitlist) return "sold-out";
  const last = own.find((order) => order.sku === sku);
  if (!last || outcomeOf(last) !== "list-full") return "wait";
  return now() < Date.parse(last.received_at) + LIST_STAYS_FULL_MS ? "list-full" : "wait-again";
}
