// Whoever changes something says so, and everything is drawn again from the state as it stands.

const listeners = new Set();
let isDue = false;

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

/** Calls the listener when the page is looked at again, or its network is back. */
export function onWake(listener, options) {
  document.addEventListener("visibilitychange", () => document.hidden || listener(), options);
  addEventListener("online", () => listener(), options);
}

/** Resolves once the condition holds, or the time is up. */
export function until(condition, ms) {
  return new Promise((resolve) => {
    const end = () => resolve(stopListening());
    const stopListening = onChange(() => condition() && end());
    setTimeout(end, condition() ? 0 : ms);
  });
}
