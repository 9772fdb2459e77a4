// One click, one order. An attempt is stored before it is sent and until it has a result, and its
// Idempotency-Key follows from what is stored, so every tab and every reload sends the same key.

import { isUnknown, persist } from "./http.js";
import { noteOrder, orders, resultOf, sale } from "./live.js";
import { changed } from "./page.js";
import { api, shopper } from "./shopper.js";

// After this long an order that may never have arrived is sent again only on a new click.
const PATIENCE_MS = 600_000;

const storage = openStorage();
const driven = new Set();
export const failures = new Map(); // by product: why its last attempt came to nothing

// Made now and not at a click, so that two tabs that click together agree on it.
storage.salt ??= crypto.getRandomValues(new BigUint64Array(2)).join("");
addEventListener("storage", changed);

const slot = (product) => `attempt/${shopper.buyer}/${sale.slug}/${product}`;
const read = (product) => JSON.parse(storage[slot(product)] ?? '{"turn": 0}');

function write(product, attempt) {
  storage[slot(product)] = JSON.stringify(attempt);
  changed();
}

export function beginAttempt(product, body) {
  const attempt = read(product);
  failures.delete(product);
  if (!attempt.body) write(product, { turn: attempt.turn, body, begunAt: Date.now() });
}

/** The product's open attempt, if any, which this tab then sees through, whichever began it. */
export function openAttempt(product) {
  const attempt = shopper.token ? read(product) : {};
  recall(attempt);
  if (attempt.body && !driven.has(product)) {
    driven.add(product);
    drive(product, attempt).then(() => {
      driven.delete(product);
      changed();
    });
  }
  return attempt.body ? attempt : null;
}

/** Another tab may have had a result of which no socket has told this one. */
function recall({ order, settledAt }) {
  const isRecent = settledAt > performance.timeOrigin - PATIENCE_MS;
  if (isRecent && !orders.has(order.id)) noteOrder(order);
}

async function drive(product, attempt) {
  const { turn } = attempt;
  const store = (next) => read(product).turn === turn && write(product, next);
  const giveUp = (why) => {
    failures.set(product, why);
    store({ turn }); // the same turn, so the same key: the order may exist after all
  };

  let id = attempt.id;
  if (!id) {
    const answer = await send(product, attempt);
    if (answer.status !== 202) return giveUp(isUnknown(answer) ? "unreachable" : "rejected");
    id = answer.body.id;
    if (read(product).body) store({ ...attempt, id });
  }
  const order = await resultOf(id);
  if (order) store({ turn: turn + 1, order, settledAt: Date.now() });
  else giveUp("rejected");
}

function send(product, { turn, body, begunAt }) {
  const patienceMs = begunAt + PATIENCE_MS - Date.now();
  const headers = { "Idempotency-Key": `${storage.salt}-${product}-${turn}` };
  const post = () => api("POST", `sales/${sale.slug}/orders`, { body, headers });
  return patienceMs > 0 ? persist(post, patienceMs) : { status: 0 };
}

function openStorage() {
  try {
    return localStorage;
  } catch {
    return {}; // blocked by the browser's settings
  }
}
