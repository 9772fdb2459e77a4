// Who the visitor is, and their buyer token, which is renewed long before any click needs it.

import { changed, onChange, onWake } from "./changes.js";
import { isSet, noteServerTime, now } from "./clock.js";
import { jitter, persist, request } from "./http.js";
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
  const next = location.pathname + location.search + fragment;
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

export function identify() {
  asking ??= persist(() => request(url), 60_000).then(({ status, body }) => {
    asking = null;
    renewAt = now() + jitter(10_000);
    if (status === 200) adopt(body);
    changed();
  });
  return asking;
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

/** One call to the API as this buyer. */
export async function api(method, path, { body, headers } = {}) {
  const send = () =>
    request(`/api/v1/${path}`, {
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
  await identify();
  return shopper.token ? send() : NOBODY;
}
