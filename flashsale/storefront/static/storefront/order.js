// The page of one order.

import { startClock } from "./clock.js";
import { followSale, noteOrder, orders, sale } from "./live.js";
import { onChange, readJson } from "./page.js";
import { meetShopper } from "./shopper.js";
import { Ticket } from "./ticket.js";

// If no word of a payment has come by then, the order is shown as it stands.
const CONFIRMING_MS = 60_000;

const served = readJson("document");
const holder = document.getElementById("order");
const ticket = new Ticket({ linked: false });
const isBackFromPaying = new URLSearchParams(location.search).has("paid");

noteOrder(served);
holder.append(ticket.element);
onChange(() => {
  const paying = isBackFromPaying && performance.now() < CONFIRMING_MS;
  ticket.show(orders.get(served.id), holder.dataset.name, { paying });
});
startClock(() => orders.get(served.id).expires_at ?? sale.opens_at);
meetShopper(served.buyer_kind === "guest" && "only");
followSale(() => sale.draw && !sale.drawn_at); // for the seed and the rank
