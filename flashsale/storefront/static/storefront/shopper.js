// Who the visitor is, and their buyer token, which is renewed long before any click needs it.

import { prove } from "./challenge.js";
import { changed, onChange, onWake } from "./changes.js";
import { isSet, noteServerTime, now } from "./clock.js";
import { isUnknown, jitter, persist, request } from "./http.js";
import { language } from "./page.js";
import { sale } from "./state.js";
import { allTabs } from "./storage.js";

const NOBODY = { status: 401 };

/** Has a `buyer`, `name` and `token` if the visitor has an identity. */
export const shopper = { isKnown: false };

let url;
let renewAt = Infinity;
let asking = null;

/** Signing in leads back to this page, with its search. */
export function signInUrl(fragment = location.hash) {
  const page = new URL(location);
  page.searchParams.delete("lang"); // it would undo a switch that is made on the way
  const next = page.pathname + page.search + fragment;
  return `${sale.sign_in_url}?${new URLSearchParams({ next })}`;
}

export function meetShopper(shopperUrl) {
  url = shopperUrl;
  onChange(() => isSet() && now() > renewAt && identify());
  // They may have signed in or out in another tab, or have become a guest in two at once.
  onWake(identify);
  addEventListener("storage", ({ key }) => key === "buyer" && identify());
  identify();
}

/** Resolves to the shop's answer. */
export function identify() {
  asking ??= persist(askWithProof, 60_000).then((answer) => {
    asking = null;
    renewAt = now() + jitter(10_000);
    if (answer.status === 200) adopt(answer.body);
    changed();
    return answer;
  });
  return asking;
}

/** A new guest gets a challenge first. */
async function askWithProof() {
  const first = await request(url);
  if (!first.body?.challenge) return first;
  noteServerTime(first.body.now);
  changed();
  const second = await request(url, { headers: { Proof: await prove(first.body.challenge) } });
  return second.body?.challenge ? { status: 503 } : second;
}

function adopt({ buyer, name, token, expires_at, token_seconds, now: serverTime }) {
  if (shopper.buyer && shopper.buyer !== buyer) {
    // What one person began is never sent as another.
    Object.assign(shopper, { isKnown: false, token: null });
    return location.reload();
  }
  noteServerTime(serverTime);
  if (buyer && !shopper.buyer) allTabs.buyer = buyer;
  Object.assign(shopper, { isKnown: true, buyer, name, token });
  renewAt = token ? Date.parse(expires_at) - jitter(token_seconds * 250) : Infinity;
}

/** One call as this buyer. A relative path is one of the API's. */
export async function api(method, path, { body, headers } = {}) {
  const send = () =>
    request(new URL(path, `${location.origin}/api/v1/`), {
      method,
      body: body && JSON.stringify(body),
      credentials: "omit",
      headers: {
        Authorization: `Bearer ${shopper.token}`,
        "Accept-Language": language,
        "Content-Type": "application/json",
        ...headers,
      },
    });
  const answer = shopper.token ? await send() : NOBODY;
  if (answer.status !== 401) return answer;
  const renewal = await identify();
  if (isUnknown(renewal)) return renewal;
  return shopper.token ? send() : NOBODY;
}
