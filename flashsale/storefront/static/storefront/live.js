// Keeps the state up to date: from the socket, or else by polling.

import { changed, onWake, until } from "./changes.js";
import { noteServerTime, synchronise } from "./clock.js";
import { backOff, isUnknown, jitter, pause, request } from "./http.js";
import { refresh } from "./regions.js";
import { api, identify, shopper } from "./shopper.js";
import { isPushed, keepSocket } from "./socket.js";
import { newPrices, noteOrder, noteStock, orders, sale } from "./state.js";

const SPREAD_MS = 5000; // every open page hears of a revision at the same moment
const POLL_MS = 2000;
const PUSH_PATIENCE_MS = 10_000;
const MAX_POLLED_ORDERS = 10; // in one round, which keeps within the buyer's rate limit
// How long an order that can still change is left alone between two polls.
const REST_MS = { held: 0, entered: 0, waiting: 3000, confirmed: 6000, refund_due: 6000 };

const askAgainAt = new Map(); // by order id
let latestRevision = sale.revision;
let isRevised = false; // as seen by polling, which has no revision numbers
let lastPolled = null;
let hasListed = false;
let isCutOff = false;

/** "down" while what the page shows of an order may be out of date. */
export const connection = () => (isCutOff ? "down" : "up");

/** `wantsRefresh` says whether this page has to be fetched again when the sale is revised. */
export function followSale(wantsRefresh) {
  keepSocket({ onMessage, onLoss });
  repeat(POLL_MS, () => isPushed() || pollStock());
  repeat(POLL_MS, () => (isPushed() && !isCutOff) || pollOrders());
  repeat(250, () => (isRevised || sale.revision < latestRevision) && wantsRefresh() && catchUp());
  addEventListener("offline", () => noteContact(false));
  onWake(() => {
    hasListed = false;
    askAgainAt.clear();
    pollOrders(); // a socket that died during the sleep still looks open
  });
}

/** Waits for an order's result, however long that takes. False if the server does not know it. */
export async function awaitResult(id) {
  for (let failures = 0; ; ) {
    await until(() => orders.has(id) || !isPushed(), jitter(PUSH_PATIENCE_MS));
    if (orders.has(id)) return true;
    const { status } = await readOrder(id, { Prefer: "wait=15" });
    if (status === 404) return false;
    if (status !== 200) await pause(backOff(failures++));
  }
}

function onMessage(message) {
  noteContact(true);
  if (message.type === "order") noteOrder(message.order);
  if (message.type === "place" && orders.has(message.order)) {
    noteOrder({ ...orders.get(message.order), place: message.place });
  }
  if (message.type === "stock") {
    latestRevision = message.revision;
    noteServerTime(Date.parse(message.now));
    noteStock(message);
  }
  if (["token_expired", "token_revoked"].includes(message.code)) identify();
}

function onLoss({ wentSilent }) {
  if (!wentSilent) return;
  noteContact(false);
  pollOrders();
}

function noteContact(isMade) {
  if (isCutOff === isMade) changed();
  isCutOff = !isMade;
}

async function catchUp() {
  await pause(Math.random() * SPREAD_MS);
  const terms = await refresh(latestRevision);
  if (!terms || terms.revision < latestRevision) return pause(jitter(5000));
  isRevised = false;
  newPrices.clear();
  Object.assign(sale, terms);
  changed();
}

async function pollStock() {
  const { status, body } = await request(`/api/v1/sales/${sale.slug}`, { credentials: "omit" });
  if (status === 404) sale.withdrawn = true;
  if (status !== 200 || isPushed()) return;
  if (!lastPolled) synchronise(); // with no socket, the clock has had only a rough reading
  noteStock(body);
  const allButStock = JSON.stringify(body, (key, value) => (key === "available" ? null : value));
  isRevised ||= allButStock !== lastPolled;
  lastPolled = allButStock;
  await pause(body.variants.length); // a larger sale is asked for less often
}

async function pollOrders() {
  if (!shopper.token) return;
  const isDue = ({ id, status }) => status in REST_MS && !(askAgainAt.get(id) > Date.now());
  for (const { id, status, place } of [...orders.values()].filter(isDue).slice(-MAX_POLLED_ORDERS)) {
    // Counting a place costs more the further back it is, and matters less.
    const rest = REST_MS[status] + (status === "waiting" ? 30 * place : 0);
    if (!isUnknown(await readOrder(id))) askAgainAt.set(id, Date.now() + rest);
  }
  if (!isPushed() && !hasListed) await listOrders();
}

async function readOrder(id, headers) {
  const answer = await api("GET", `orders/${id}`, { headers });
  noteContact(!isUnknown(answer));
  if (answer.status === 200) noteOrder(answer.body);
  return answer;
}

async function listOrders() {
  const answer = await api("GET", `orders?sale=${sale.slug}&limit=500`);
  hasListed = !isUnknown(answer);
  answer.body?.results?.forEach(noteOrder);
}

async function repeat(ms, work) {
  for (;;) {
    await pause(jitter(ms));
    if (!document.hidden) await work();
  }
}
