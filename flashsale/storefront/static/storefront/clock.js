// The server's clock. A reading is taken as of its arrival, so ours is never ahead of it and
// no order is sent too early. Readings come with the shopper's token and over the socket.

import { changed } from "./changes.js";
import { persist, request } from "./http.js";
import { say } from "./page.js";

const MAX_DRIFT_MS = 1000;
const FIRST_READING_MS = 2000;

let offset = null;
let wallAhead = Date.now() - performance.now();

export const isSet = () => offset !== null;
export const now = () => performance.now() + offset;
export const hasPassed = (moment) => isSet() && Boolean(moment) && now() >= Date.parse(moment);

/** Of two readings the later one was less delayed. */
export function noteServerTime(ms) {
  offset = Math.max(offset ?? -Infinity, ms - performance.now());
}

/** Hours, minutes and seconds to go, with the days before them. */
export function partsUntil(moment) {
  const left = Math.max(0, Math.ceil((Date.parse(moment) - now()) / 1000));
  return [left / 86400, (left / 3600) % 24, (left / 60) % 60, left % 60].map(Math.floor);
}

export const twoDigits = (number) => String(number).padStart(2, "0");

export function timeUntil(moment) {
  const [days, hours, ...rest] = partsUntil(moment);
  const [first, ...others] = days || hours ? [hours, ...rest] : rest;
  const time = [first, ...others.map(twoDigits)].join(":");
  return days ? say("days-and-time", { days, time }) : time;
}

/** Redraws the page each second, in step with a moment so that it is not missed by a fraction. */
export function startClock(moment) {
  const tick = () => {
    // The steady clock stands still while a device sleeps.
    if (Math.abs(Date.now() - performance.now() - wallAhead) > MAX_DRIFT_MS) synchronise();
    changed();
    const untilNextSecond = (((Date.parse(moment()) - now()) % 1000) + 1000) % 1000;
    setTimeout(tick, untilNextSecond + 1);
  };
  tick();
  setTimeout(() => isSet() || synchronise(), FIRST_READING_MS);
  // Over hours, a device's clock drifts.
  setInterval(synchronise, 600_000);
}

export async function synchronise() {
  wallAhead = Date.now() - performance.now();
  const sent = performance.now();
  const { status, body } = await persist(() => request("/clock"), 300_000);
  if (status !== 200) return;
  // The reading was taken after `sent`, which tells whether we have crept ahead.
  if (offset > body - sent) offset = null;
  noteServerTime(body);
  changed();
}
