// Before the day: "Remind me", which signs the shopper in on the way, and the calendar file.

import { changed } from "./changes.js";
import { isSet, now } from "./clock.js";
import { persist } from "./http.js";
import { byId, say, setText } from "./page.js";
import { api, shopper, signInUrl } from "./shopper.js";
import { invitation, opensAt, sale } from "./state.js";
import { thisTab } from "./storage.js";

// Later than this a mail helps nobody, and the rush should not ask who is reminded.
const LAST_CALL_MS = 300_000;
const PATIENCE_MS = 15_000;
const WISH = `remind/${sale.slug}`; // outlasts the sign-in

const button = byId("remind"); // only where the shop can send mail
let isReminded = false;
let hasAsked = false;
let isBusy = false;
let isForInvited = false; // the shop knew of their invitation when it planned the mail

button?.addEventListener("click", ({ detail }) => {
  if (detail > 1) return;
  if (shopper.name) return send(isReminded ? "DELETE" : "POST");
  thisTab[WISH] = "yes";
  location.assign(signInUrl());
});

export function drawReminders() {
  if (!isSet()) return;
  const isInTime = now() < Date.parse(opensAt()) - LAST_CALL_MS;
  byId("ahead").classList.toggle("over", !isInTime);
  byId("calendar").search = invitation.isInvited ? "early" : "";
  if (!button || !isInTime) return;
  setText(button, say(isReminded ? "remind-cancel" : "remind"));
  if (!shopper.name) return;
  if (!hasAsked) {
    hasAsked = true;
    send(thisTab[WISH] ? "POST" : "GET");
    delete thisTab[WISH];
  } else if (isReminded && invitation.isInvited && !isForInvited) {
    send("POST"); // their opening is now the early one
  }
}

async function send(method) {
  if (isBusy) return;
  isBusy = true;
  if (method === "POST") isForInvited = invitation.isInvited;
  const { status, body } = await persist(() => api(method, `${sale.url}reminder`), PATIENCE_MS);
  if (status === 200) isReminded = body.reminder;
  const hasFailed = status !== 200 && method !== "GET";
  const note = hasFailed ? "error-try-again" : isReminded && "reminded";
  setText(byId("remind-note"), note ? say(note) : "");
  isBusy = false;
  changed();
}
