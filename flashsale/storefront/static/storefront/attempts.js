// One click, one order. An attempt is stored before it is sent and until it has a result, and its
// Idempotency-Key follows from its `turn`, so every tab and every reload sends the same key.
// One that is given up keeps its turn, because its order may exist after all.

import { changed } from "./changes.js";
import { now } from "./clock.js";
import { isUnknown, persist } from "./http.js";
import { awaitResult, connection } from "./live.js";
import { api, shopper } from "./shopper.js";
import { newPrices, noteOrder, orders, sale } from "./state.js";
import { allTabs } from "./storage.js";

// After this long an order that may never have arrived is sent again only on a new click.
const PATIENCE_MS = 600_000;
const OVERTAKEN = { status: 409 };

const driven = new Set(); // the attempts that this tab is seeing through
const troubles = new Map(); // by product: "down" or "busy", while the shop has not taken its order
export const failures = new Map(); // by product: why its last attempt came to nothing

// Made now and not at a click, so that two tabs that click together agree on it.
allTabs.salt ??= crypto.getRandomValues(new BigUint64Array(2)).join("");
addEventListener("storage", changed);
forgetOldResults();

const slot = (product) => `attempt/${shopper.buyer}/${sale.slug}/${product}`;
const read = (product) => JSON.parse(allTabs[slot(product)] ?? '{"turn": 0}');
const isOpen = (attempt) => attempt.body && !attempt.isGivenUp;
const nameOf = ({ turn, begunAt }) => `${turn}/${begunAt}`;

/** The browser may be shared, and only the turn is needed for good. */
function forgetOldResults() {
  for (const key of Object.keys(allTabs).filter((key) => key.startsWith("attempt/"))) {
    const { turn, settledAt } = JSON.parse(allTabs[key]);
    if (settledAt < Date.now() - PATIENCE_MS) allTabs[key] = JSON.stringify({ turn });
  }
}

function write(product, attempt) {
  allTabs[slot(product)] = JSON.stringify(attempt);
  changed();
}

/** `replaces` is the id of a draw entry that is withdrawn first. */
export function beginAttempt(product, body, replaces) {
  const last = read(product);
  if (isOpen(last)) return;
  failures.delete(product);
  troubles.delete(product);
  const before = { known: [...orders.keys()], clickedAt: now() };
  write(product, { turn: last.turn, body, replaces, begunAt: Date.now(), ...before });
}

/** The product's open attempt as a pending order, with the state of its connection; or null. */
export function pendingOrder(product) {
  const attempt = read(product);
  if (!isOpen(attempt)) return null;
  const order = { ...attempt.body, id: attempt.id, status: "pending" };
  return { order, connection: attempt.id ? connection() : (troubles.get(product) ?? "up") };
}

/** Takes the product's attempt a step further, whichever tab began it. */
export function pursue(product) {
  if (!shopper.token) return;
  const attempt = read(product);
  const order = attempt.body && resultOf(attempt);
  const name = `${product}/${nameOf(attempt)}`;
  if (order) {
    if (order.reason === "price_changed") newPrices.set(order.sku, order.price);
    write(product, { turn: attempt.turn + 1, order, settledAt: Date.now() });
  } else if (isOpen(attempt) && !driven.has(name)) {
    driven.add(name);
    drive(product, attempt);
  } else if (attempt.order) {
    failures.delete(product);
    // Another tab may have had a result of which no socket has told this one.
    if (!orders.has(attempt.order.id)) noteOrder(attempt.order);
  }
}

/** If the answer with its id was lost, the order is known by being new and the one wanted. */
function resultOf({ id, body, known, clickedAt }) {
  if (id) return orders.get(id);
  const isNew = (order) => Date.parse(order.received_at) >= clickedAt && !known.includes(order.id);
  const isWanted = (order) => order.sku === body.sku && order.quantity === body.quantity;
  return [...orders.values()].find((order) => isWanted(order) && isNew(order));
}

async function drive(product, attempt) {
  const isCurrent = () => nameOf(read(product)) === nameOf(attempt);
  const amend = (changes) => isCurrent() && write(product, { ...read(product), ...changes });
  const giveUp = (why) => {
    if (isCurrent()) failures.set(product, why);
    amend({ isGivenUp: true });
  };

  let { id } = attempt;
  if (!id) {
    const post = async () => {
      const answer = isCurrent() ? await send(product, attempt) : OVERTAKEN;
      if (isUnknown(answer)) troubles.set(product, answer.status ? "busy" : "down");
      changed();
      return answer;
    };
    const answer = await persist(post, attempt.begunAt + PATIENCE_MS - Date.now());
    if (answer.status !== 202) return giveUp(isUnknown(answer) ? "unreachable" : "rejected");
    id = answer.body.id;
    // An order from before the click has used this key up.
    if (attempt.known?.includes(id)) return amend({ turn: attempt.turn + 1 });
    amend({ id });
  }
  if (!(await awaitResult(id))) giveUp("rejected");
}

async function send(product, { turn, body, replaces }) {
  if (replaces && orders.get(replaces)?.status !== "cancelled") {
    const answer = await cancel({ id: replaces, status: "entered" });
    if (orders.get(replaces)?.status !== "cancelled") return answer;
  }
  const headers = { "Idempotency-Key": `${allTabs.salt}-${product}-${turn}` };
  return api("POST", `sales/${sale.slug}/orders`, { body, headers });
}

/** Cancels an order only if it still is as the shopper saw it, and notes how it then stands. */
export async function cancel({ id, status }) {
  const answer = await api("POST", `orders/${id}/cancel`, { body: { if_status: status } });
  if (answer.status === 200) noteOrder(answer.body);
  if (answer.body?.order) noteOrder(answer.body.order);
  return answer.status === 202 ? { status: 503 } : answer; // queued, and so to be asked again
}
