// The sale, its stock and the shopper's orders: pushed over a socket, or else polled.

import { noteServerTime } from "./clock.js";
import { backOff, isUnknown, jitter, request, sleep } from "./http.js";
import { changed, onChange, readJson, refresh } from "./page.js";
import { api, identify, shopper } from "./shopper.js";

const NO_SUCH_SALE = 4404;
const SPREAD_MS = 5000; // every open page hears of a revision at the same moment
const POLL_MS = 2000;
const PUSH_PATIENCE_MS = 10_000; // a socket can be dead without knowing it
const MAY_CHANGE = new Set(["held", "entered", "waiting", "refund_due"]);

export const sale = readJson("terms");
export const stock = new Map(); // units available, by SKU
export const orders = new Map(); // by id

const askAgainAt = new Map(); // by order id
let socket = null;
let tokenSent = null;
let isRevised = false; // as seen by polling, which has no revision numbers
let latestRevision = sale.revision;
let lastPolled = null;
let hasListed = false;

const isPushed = () => socket?.readyState === WebSocket.OPEN;
const isBehind = () => isRevised || sale.revision < latestRevision;

/** `wantsRefresh` says whether this page has to be fetched again when the sale is revised. */
export function followSale(wantsRefresh) {
  onChange(sendToken);
  connect(0);
  repeat(POLL_MS, () => isPushed() || pollStock());
  repeat(POLL_MS, () => shopper.token && pollOrders());
  repeat(250, () => isBehind() && wantsRefresh() && catchUp());
}

export function noteOrder(order) {
  const known = orders.get(order.id);
  if (order.status === "pending" || known?.version > order.version) return;
  // A place in line moves with no new version, and not every answer counts it.
  orders.set(order.id, { ...order, place: order.place ?? known?.place });
  changed();
}

/** The decided order, however long that takes; null if the server does not know it. */
export async function resultOf(id) {
  for (let failures = 0; !orders.has(id); ) {
    await until(() => orders.has(id) || !isPushed(), jitter(PUSH_PATIENCE_MS));
    if (orders.has(id)) break;
    const answer = await api("GET", `orders/${id}`, { headers: { Prefer: "wait=25" } });
    if (answer.status === 404) return null;
    if (answer.status === 200) noteOrder(answer.body);
    else await sleep(backOff(failures++));
  }
  return orders.get(id);
}

function connect(failures) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/sales/${sale.slug}`);
  tokenSent = null;
  socket.onopen = changed;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "order") noteOrder(message.order);
    if (message.code === "token_expired") identify("reload");
    if (message.type === "stock") {
      failures = 0;
      latestRevision = message.revision;
      noteServerTime(Date.parse(message.now));
      noteStock(message);
    }
  };
  socket.onclose = ({ code }) => {
    sale.withdrawn ||= code === NO_SUCH_SALE;
    if (code !== NO_SUCH_SALE) setTimeout(connect, backOff(failures + 1), failures + 1);
    changed();
  };
}

function sendToken() {
  if (isPushed() && shopper.token && shopper.token !== tokenSent) {
    socket.send(JSON.stringify({ token: (tokenSent = shopper.token) }));
  }
}

function noteStock({ variants, paused, opens_at, closes_at }) {
  Object.assign(sale, { paused, opens_at, closes_at, withdrawn: false });
  for (const { sku, available } of variants) stock.set(sku, available);
  changed();
}

async function catchUp() {
  await sleep(Math.random() * SPREAD_MS);
  const terms = await refresh(latestRevision);
  if (!terms || terms.revision < latestRevision) return sleep(jitter(5000));
  isRevised = false;
  Object.assign(sale, terms);
  changed();
}

async function pollOrders() {
  if (!isPushed() && !hasListed) await listOrders();
  for (const { id, status, place } of [...orders.values()]) {
    const mayBeStale = isPushed() ? status === "waiting" : MAY_CHANGE.has(status);
    if (!mayBeStale || askAgainAt.get(id) > performance.now()) continue;
    // Counting a place costs more the further back it is, and matters less.
    askAgainAt.set(id, performance.now() + (status === "waiting" ? 3000 + 30 * place : 0));
    const { status: code, body } = await api("GET", `orders/${id}`);
    if (code === 200) noteOrder(body);
  }
}

async function pollStock() {
  const { status, body } = await request(`/api/v1/sales/${sale.slug}`, { credentials: "omit" });
  if (status === 404) sale.withdrawn = true;
  if (status !== 200 || isPushed()) return;
  noteStock(body);
  const allButStock = JSON.stringify(body, (key, value) => (key === "available" ? null : value));
  isRevised ||= allButStock !== lastPolled;
  lastPolled = allButStock;
  await sleep(body.variants.length); // a larger sale is asked for less often
}

async function listOrders() {
  const answer = await api("GET", `orders?sale=${sale.slug}&limit=500`);
  hasListed = !isUnknown(answer);
  answer.body?.results?.forEach(noteOrder);
}

async function repeat(ms, work) {
  for (;;) {
    await sleep(jitter(ms));
    if (!document.hidden) await work();
  }
}

function until(condition, ms) {
  return new Promise((resolve) => {
    const end = () => resolve(stopListening());
    const stopListening = onChange(() => condition() && end());
    setTimeout(end, condition() ? 0 : ms);
  });
}
