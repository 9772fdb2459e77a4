// What a new identity costs: ALTCHA's proof of work, or Cloudflare's Turnstile.

import { sha256 } from "./sha256.js";

const TRIES_PER_TURN = 2000; // a few milliseconds, so the page stays responsive
const TURNSTILE = "https://challenges.cloudflare.com/turnstile/v0/api.js?render=explicit";

/** Resolves to the proof, which is empty if there is none to be had. */
export const prove = (task) => (task.turnstile ? askTurnstile(task.turnstile) : search(task));

async function search({ algorithm, challenge, salt, maxnumber, signature }) {
  const wanted = challenge.match(/.{8}/g).map((digits) => parseInt(digits, 16) | 0);
  for (let number = 0; number <= maxnumber; number++) {
    if (sha256(salt + number).every((word, index) => word === wanted[index])) {
      return btoa(JSON.stringify({ algorithm, challenge, number, salt, signature }));
    }
    if (number % TRIES_PER_TURN === 0) await nextTurn();
  }
  return "";
}

/** Not a timer, which a tab in the background gets only once a second. */
function nextTurn() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

function askTurnstile(sitekey) {
  return new Promise((resolve) => {
    const fail = () => resolve("");
    const options = { sitekey, appearance: "interaction-only", language: "auto" };
    const render = () => {
      const holder = document.createElement("div");
      document.getElementById("challenge").replaceChildren(holder);
      window.turnstile.render(holder, { ...options, callback: resolve, "error-callback": fail });
    };
    if (window.turnstile) return render();
    const script = { src: TURNSTILE, onload: render, onerror: fail };
    document.head.append(Object.assign(document.createElement("script"), script));
  });
}
