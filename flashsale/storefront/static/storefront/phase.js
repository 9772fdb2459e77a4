// Where the sale stands on the server's clock.

import { isSet, now } from "./clock.js";
import { sale } from "./live.js";

export function phase() {
  if (!isSet()) return "loading";
  if (sale.withdrawn && !sale.preview) return "ended";
  if (sale.closes_at && now() >= Date.parse(sale.closes_at)) return "ended";
  if (now() < Date.parse(sale.opens_at) && !sale.draw) return "upcoming";
  if (sale.paused) return "paused";
  return now() < Date.parse(sale.opens_at) ? "entering" : "open";
}
