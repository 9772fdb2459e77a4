// The page itself: its words, and its ways of speaking up.

export const byId = (id) => document.getElementById(id);
export const readJson = (id, root = document) => JSON.parse(root.getElementById(id).textContent);
export const language = document.documentElement.lang;

const words = byId("words").content;
const numbers = new Intl.NumberFormat(language);

export function say(id, values = {}) {
  const write = (value) => (typeof value === "number" ? numbers.format(value) : value);
  const text = words.getElementById(id).textContent;
  return text.replace(/\{(\w+)\}/g, (_, name) => write(values[name]));
}

/** An amount with as many decimals as `price`, which has those of its currency. */
export function money(amount, currency, price = amount) {
  const digits = price.split(".")[1]?.length ?? 0;
  const decimals = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return Number(amount).toLocaleString(language, { style: "currency", currency, ...decimals });
}

/** Leaves equal text alone, or a screen reader would read it out again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Leaves those that stay where they are, since moving an element takes the focus from it. */
export function setChildren(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    const present = parent.children[index] ?? null;
    if (present !== child) parent.insertBefore(child, present);
  });
}

export const announce = (text) => setText(byId("announcer"), text);

export function ask(question) {
  const dialog = byId("question");
  setText(byId("question-text"), question);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
