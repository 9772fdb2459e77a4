// Which product a SKU is of, and its name. A search or a long sale shows only some of them.

import { changed } from "./changes.js";
import { persist, request } from "./http.js";
import { language } from "./page.js";
import { sale } from "./state.js";

const variants = new Map(); // by SKU

export const noteVariant = (sku, product, name) => variants.set(sku, { product, name });

/** Empty until the shop has been asked about one that is not on the page. */
export function variantOf(sku) {
  if (!variants.has(sku)) {
    variants.set(sku, {});
    lookUp(sku);
  }
  return variants.get(sku);
}

async function lookUp(sku) {
  const url = `${sale.url}variant?${new URLSearchParams({ sku, lang: language })}`;
  const { status, body } = await persist(() => request(url), Infinity);
  if (status === 200) variants.set(sku, { ...body, isOffPage: true });
  changed();
}
