// Brings the page up to date with the merchant's changes, and touches nothing that is unchanged.

import { changed } from "./changes.js";
import { request } from "./http.js";
import { byId, language, readJson, setChildren } from "./page.js";
import { localiseTimes } from "./times.js";

const asServed = new WeakMap(); // the markup of each child of a region, before we drew in it

const regionsOf = (root) => [...root.querySelectorAll("[data-region]")];

function remember(root) {
  for (const region of regionsOf(root)) {
    for (const child of region.children) asServed.set(child, child.outerHTML);
  }
}

remember(document);

/** Fetches the page again. Resolves to its sale's terms, or to null if it cannot be had. */
export async function refresh(revision) {
  const url = new URL(location);
  url.searchParams.set("revision", revision); // gets past a shared cache's copy
  url.searchParams.set("lang", language);
  const { status, body } = await request(url, { cache: "no-cache" });
  if (status !== 200) return null;
  const fresh = new DOMParser().parseFromString(body, "text/html");
  localiseTimes(fresh);
  remember(fresh);

  for (const { id } of document.querySelectorAll("details[open]")) {
    fresh.getElementById(id)?.toggleAttribute("open", true);
  }
  const focused = document.activeElement;
  for (const region of regionsOf(document)) {
    update(region, fresh.querySelector(`[data-region="${region.dataset.region}"]`));
  }
  changed();
  // After the drawing, which may only now show the element.
  queueMicrotask(() => focused.isConnected || byId(focused.id)?.focus({ preventScroll: true }));
  return readJson("terms", fresh);
}

function update(region, fresh) {
  const present = new Map([...region.children].map((child) => [asServed.get(child), child]));
  region.className = fresh.className;
  setChildren(region, [...fresh.children].map((child) => present.get(asServed.get(child)) ?? child));
}
