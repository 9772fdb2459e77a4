// What the page knows: the sale, its stock and the shopper's orders.

import { changed } from "./changes.js";
import { hasPassed, isSet } from "./clock.js";
import { readJson } from "./page.js";

const STANDING = new Set(["confirmed", "held", "waiting", "entered"]);

export const sale = readJson("terms");
export const stock = new Map(); // units available, by SKU
export const orders = new Map(); // by id
export const newPrices = new Map(); // by SKU: those that a refusal has told of before the page did
export const invitation = { isKnown: false, isInvited: false };

/** For this shopper. In a draw an invitation counts for the order of drawing, not for the time. */
export const opensAt = () =>
  (invitation.isInvited && !sale.draw && sale.early_opens_at) || sale.opens_at;

/** Whether the order counts towards its buyer's limits. */
export const isStanding = (order) => STANDING.has(order.status);

export function noteOrder(order) {
  const known = orders.get(order.id);
  if (order.status === "pending" || known?.version > order.version) return;
  // A place in line moves with no new version, and not every answer counts it.
  orders.set(order.id, { ...order, place: order.place ?? known?.place });
  changed();
}

export function noteStock({ variants, paused, opens_at, closes_at }) {
  Object.assign(sale, { paused, opens_at, closes_at, withdrawn: false });
  for (const { sku, available } of variants) stock.set(sku, available);
  changed();
}

/** Where the sale stands on the server's clock. */
export function phase() {
  if (!isSet()) return "loading";
  if ((sale.withdrawn && !sale.preview) || hasPassed(sale.closes_at)) return "ended";
  if (!hasPassed(opensAt()) && !sale.draw) return "upcoming";
  if (sale.paused) return "paused";
  return hasPassed(opensAt()) ? "open" : "entering";
}
