// From an order and the state of the connection to all that its ticket shows.

import { hasPassed, isSet, timeUntil } from "./clock.js";
import { money, say } from "./page.js";
import { isStanding, sale } from "./state.js";

// An order that the shop has not taken yet, by the state of its connection.
const UNSENT = { up: "sending", busy: "busy", down: "offline" };
const CANCELS = {
  held: "cancel-order",
  confirmed: "cancel-order",
  waiting: "cancel-waiting",
  "not-drawn-waiting": "cancel-waiting",
  entered: "cancel-entered",
};

const has = (order, status) => order.payments?.some((payment) => payment.status === status);
const wasEntry = (order) => sale.draw && Date.parse(order.received_at) < Date.parse(sale.opens_at);

/** `name` is the variant's. `isPaying` is for a shopper who is back from the payment page. */
export function describe(order, connection, { name, isPaying = false }) {
  const { id, status, quantity, position, price, currency } = order;
  const outcome = outcomeOf(order, connection, isPaying);
  const item = quantity > 1 ? say("item-many", { quantity, item: name }) : name;
  const mayBeStale = connection === "down" && id && (status === "pending" || isStanding(order));
  const isNotDrawn = outcome.startsWith("not-drawn");
  const hasPage = isNotDrawn || !["pending", "refused"].includes(status);
  return {
    outcome,
    title: say(outcome),
    detail: say(`${outcome}-detail`, { item, position, price: price && money(price, currency) }),
    figure: figureOf(order, outcome),
    total: totalOf(order),
    money: moneyNoteOf(order),
    stale: mayBeStale ? say("stale") : "",
    cancel: CANCELS[outcome],
    canPay: outcome === "held" && sale.has_checkout,
    needsAddress: status === "waiting" && order.buyer_kind === "guest",
    link: hasPage ? say(isNotDrawn ? "link-draw" : "link-order") : "",
    url: `${sale.orders_url}${id}/${isNotDrawn ? "#draw" : ""}`,
  };
}

export function outcomeOf(order, connection, isPaying) {
  const { status } = order;
  if (status === "pending" && !order.id) return UNSENT[connection];
  if (isPaying && ["held", "expired"].includes(status)) return "paying";
  if (status === "confirmed" && has(order, "kept")) return "paid";
  if (status === "entered" && hasPassed(sale.opens_at)) return "drawing";
  if (status === "waiting" && wasEntry(order)) return "not-drawn-waiting";
  if (status !== "refused") return status;
  if (order.reason !== "sold_out") return order.reason;
  if (wasEntry(order)) return "not-drawn";
  if (order.waitlist && sale.has_waitlist) return "list-full";
  return order.quantity > 1 ? "too-few" : "sold_out";
}

function figureOf({ status, expires_at, place }, outcome) {
  if (outcome === "held" && isSet()) return say("time-left", { time: timeUntil(expires_at) });
  return status === "waiting" && place ? say("place", { place }) : "";
}

function totalOf({ status, price, quantity, currency }) {
  if (!price || !["held", "confirmed"].includes(status)) return "";
  const postage = Number(sale.postage);
  const total = money(price * quantity + postage, currency, price);
  return say(postage ? "total-with-postage" : "total", { total });
}

function moneyNoteOf(order) {
  if (order.status === "held" && !sale.has_checkout) return say("pay-elsewhere");
  // Money can be owed back though the order's own status does not say so.
  const owed = ["refund_due", "refunded"].find((status) => has(order, status));
  return owed && owed !== order.status ? say(`extra-${owed}`) : "";
}
