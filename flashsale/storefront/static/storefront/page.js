// The page itself: its words, its redrawing, and its way of speaking up.

import { request } from "./http.js";
import { localiseTimes } from "./times.js";

const words = document.getElementById("words").content;
const regionsOf = (root) => [...root.querySelectorAll("[data-region]")];
const asServed = new Map(regionsOf(document).map((region) => [region, region.innerHTML]));
const listeners = new Set();
let isDue = false;

export const readJson = (id, root = document) => JSON.parse(root.getElementById(id).textContent);

export function say(id, values = {}) {
  return words.getElementById(id).textContent.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Leaves equal text alone, or a screen reader would read it out again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const announce = (text) => setText(document.getElementById("announcer"), text);

/** Returns the function that ends the listening. */
export function onChange(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function changed() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    listeners.forEach((listener) => listener());
  });
}

export function ask(question) {
  const dialog = document.getElementById("question");
  setText(document.getElementById("question-text"), question);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/** Fetches the page again and replaces the regions that differ. Resolves to its sale's terms. */
export async function refresh(revision) {
  const url = new URL(location);
  url.searchParams.set("revision", revision); // gets past a CDN's copy
  const { status, body } = await request(url, { cache: "no-cache" });
  if (status !== 200) return null;
  const fresh = new DOMParser().parseFromString(body, "text/html");
  localiseTimes(fresh);
  for (const [region, html] of asServed) {
    const twin = regionsOf(fresh).find((other) => other.dataset.region === region.dataset.region);
    if (twin.innerHTML !== html) {
      asServed.set(region, twin.innerHTML);
      region.replaceChildren(...twin.childNodes);
    }
  }
  return readJson("terms", fresh);
}
