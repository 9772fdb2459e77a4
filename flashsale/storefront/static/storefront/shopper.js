// Who the visitor is, and their buyer token, which is renewed long before any click needs it.

import { isSet, now } from "./clock.js";
import { jitter, persist, request } from "./http.js";
import { changed, onChange } from "./page.js";

/** Has a `buyer`, `name` and `token` if the visitor has an identity. */
export const shopper = { isKnown: false };

let url;
let renewAt = Infinity;
let asking = null;

/** `guest` is "allowed" if a visitor may order without a sign-in, "only" to ignore one. */
export function meetShopper(guest) {
  url = guest ? `/shopper?guest=${guest}` : "/shopper";
  onChange(() => isSet() && now() > renewAt && identify("reload"));
  // They may have signed in or out in another tab.
  document.addEventListener("visibilitychange", () => document.hidden || identify());
  identify();
}

export function identify(cache = "default") {
  const ask = () => persist(() => request(url, { cache }), 60_000);
  // Two tabs opened together would otherwise become two guests.
  asking ??= (navigator.locks?.request("shopper", ask) ?? ask()).then(({ status, body }) => {
    asking = null;
    renewAt = now() + jitter(10_000);
    if (status === 200) adopt(body);
    changed();
  });
  return asking;
}

function adopt({ buyer, name, token, expires_at, token_seconds }) {
  if (shopper.buyer && shopper.buyer !== buyer) return location.reload();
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
        "Content-Type": "application/json",
        ...headers,
      },
    });
  const answer = await send();
  if (answer.status !== 401) return answer;
  await identify("reload");
  return send();
}
