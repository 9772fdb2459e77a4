// Requests that ride out a busy or absent server.

import { onWake } from "./changes.js";

const ANSWER_MS = 20_000;
const MAX_DELAY_MS = 15_000;

/** Ends early when the phone wakes or its network is back. */
export function pause(ms) {
  const over = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    onWake(resolve, { signal: over.signal });
  }).finally(() => over.abort());
}

/** From `ms` to twice that, so that a crowd that was turned away together comes back apart. */
export const jitter = (ms) => ms * (1 + Math.random());

export const backOff = (failures) => jitter(Math.min(250 * 2 ** failures, MAX_DELAY_MS));

/** Resolves to `{status, body}`, with status 0 if no whole answer came. It never rejects. */
export async function request(url, options = {}) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(ANSWER_MS) });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return {
      status: response.status,
      body: await (isJson ? response.json() : response.text()),
      retryMs: 1000 * Number(response.headers.get("Retry-After")) || 0,
    };
  } catch {
    return { status: 0 };
  }
}

/** Whether the answer leaves it unknown what became of the request. */
export const isUnknown = ({ status }) => status === 0 || status === 429 || status >= 500;

/** Repeats a request that is safe to repeat, until it is answered or the patience is spent. */
export async function persist(send, patienceMs) {
  const deadline = Date.now() + patienceMs; // the wall clock, which goes on while a phone sleeps
  let answer = { status: 0 };
  for (let failures = 0; Date.now() < deadline; failures++) {
    answer = await send();
    if (!isUnknown(answer)) break;
    await pause(Math.max(jitter(answer.retryMs ?? 0), backOff(failures)));
  }
  return answer;
}
