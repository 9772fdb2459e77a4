// Whether the shopper is invited, and the field for a code. A link brings one as `?code=`.

import { changed } from "./changes.js";
import { hasPassed, isSet } from "./clock.js";
import { isUnknown, persist } from "./http.js";
import { byId, say, setText } from "./page.js";
import { api, shopper, signInUrl } from "./shopper.js";
import { invitation, sale } from "./state.js";

const CODE_PATIENCE_MS = 30_000;

const form = byId("code-form");
const field = form.elements.code;
let askedWith = null; // the token, which is new whenever the page wakes
let isCodeDue = false;

const call = (method, body) => api(method, `sales/${sale.slug}/invitation`, { body });

field.value ||= new URLSearchParams(location.search).get("code") ?? "";
isCodeDue = Boolean(field.value);
form.onsubmit = (event) => {
  event.preventDefault();
  if (shopper.isKnown && !shopper.token) {
    keepCodeInAddress(field.value);
    location.assign(signInUrl());
  }
  isCodeDue = true;
  changed();
};

export function drawInvitation() {
  if (!isSet()) return;
  const matters = sale.access === "invited" || (sale.early_opens_at && !hasPassed(sale.opens_at));
  // Once shown it keeps its room, so that nothing moves at the opening.
  if (matters) byId("early").hidden = false;
  byId("early").classList.toggle("over", !matters);
  form.hidden = invitation.isInvited;
  setText(byId("invited"), invitation.isInvited ? say(`invited-${privilege()}`) : "");
  if (!matters || !shopper.token || invitation.isInvited) return;
  if (askedWith !== shopper.token) ask();
  if (isCodeDue) useCode();
}

function privilege() {
  if (sale.access === "invited") return "only";
  return sale.draw ? "draw" : "early";
}

async function ask() {
  askedWith = shopper.token;
  const { status, body } = await persist(() => call("GET"), Infinity);
  invitation.isKnown = true;
  invitation.isInvited ||= status === 200 && body.invited;
  changed();
}

async function useCode() {
  const code = field.value;
  isCodeDue = false;
  setText(byId("code-error"), "");
  const post = async () => {
    const answer = await call("POST", { code });
    return answer.status === 429 ? { status: 400, body: answer.body } : answer; // never retried
  };
  const answer = await persist(post, CODE_PATIENCE_MS);
  if (!isUnknown(answer)) keepCodeInAddress(null);
  if (answer.status === 200) Object.assign(invitation, { isKnown: true, isInvited: true });
  else setText(byId("code-error"), say(`error-${codeErrorOf(answer)}`));
  changed();
}

function codeErrorOf(answer) {
  if (isUnknown(answer)) return "try-again";
  const known = { code_used_up: "code-used-up", rate_limited: "code-too-many" };
  return known[answer.body?.code] ?? "code-unknown";
}

function keepCodeInAddress(code) {
  const url = new URL(location);
  if (code) url.searchParams.set("code", code);
  else url.searchParams.delete("code");
  history.replaceState(null, "", url);
}
