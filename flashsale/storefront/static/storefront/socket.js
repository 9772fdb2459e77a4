// The sale's socket, kept open. One that has gone silent is not believed.

import { changed, onChange } from "./changes.js";
import { backOff, pause } from "./http.js";
import { shopper } from "./shopper.js";
import { sale } from "./state.js";

const NO_SUCH_SALE = 4404;
const SILENCE_MS = 14_000; // the server says something at least every 8 s

let socket = null;
let heardAt = 0; // on the wall clock, which goes on while a phone sleeps
let tokenSent = null;

export const isPushed = () => socket?.readyState === WebSocket.OPEN;

/** `onLoss` is told whether the socket went silent, or was closed in good order. */
export async function keepSocket({ onMessage, onLoss }) {
  onChange(sendToken);
  let failures = 0;
  for (;;) {
    const code = await listen((message) => {
      if (message.type === "stock") failures = 0;
      onMessage(message);
    });
    sale.withdrawn ||= code === NO_SUCH_SALE;
    onLoss({ wentSilent: code === null });
    changed();
    if (code === NO_SUCH_SALE) return;
    await pause(backOff(++failures));
  }
}

/** Resolves to the code with which the socket was closed, or to null if it went silent. */
function listen(onMessage) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/sales/${sale.slug}`);
  heardAt = Date.now();
  tokenSent = null;
  return new Promise((resolve) => {
    const end = (code) => {
      stopWatching();
      socket.onmessage = socket.onclose = null; // a dead socket takes minutes to close
      socket.close();
      socket = null;
      resolve(code);
    };
    const stopWatching = onChange(() => Date.now() - heardAt > SILENCE_MS && end(null));
    socket.onopen = changed;
    socket.onclose = ({ code }) => end(code);
    socket.onmessage = ({ data }) => {
      heardAt = Date.now();
      onMessage(JSON.parse(data));
    };
  });
}

function sendToken() {
  if (isPushed() && shopper.token && shopper.token !== tokenSent) {
    tokenSent = shopper.token;
    socket.send(JSON.stringify({ token: tokenSent }));
  }
}
