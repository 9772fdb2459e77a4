// The page of one order.

import "./site.js";
import { onChange } from "./changes.js";
import { startClock } from "./clock.js";
import { connection, followSale } from "./live.js";
import { byId, readJson } from "./page.js";
import { meetShopper } from "./shopper.js";
import { noteOrder, orders, sale } from "./state.js";
import { Ticket } from "./ticket.js";

// If no word of a payment has come by then, the order is shown as it stands.
const CONFIRMING_MS = 60_000;

const served = readJson("document");
const holder = byId("order");
const ticket = new Ticket({ linked: false });
const isBackFromPaying = new URLSearchParams(location.search).has("paid");

noteOrder(served);
holder.append(ticket.element);
if (location.hash === "#draw") byId("draw")?.toggleAttribute("open", true);
onChange(() => {
  const isPaying = isBackFromPaying && performance.now() < CONFIRMING_MS;
  ticket.show(orders.get(served.id), connection(), { name: holder.dataset.name, isPaying });
});
startClock(() => orders.get(served.id).expires_at ?? sale.opens_at);
meetShopper(holder.dataset.shopperUrl);
followSale(() => sale.draw && !sale.drawn_at); // for the seed and the rank
