// What every page does.

import "./times.js";

const { lang } = document.documentElement;
const url = new URL(location);
const chosen = document.cookie.match(/(?:^|; )language=([\w-]+)/)?.[1];

if (url.searchParams.get("lang") === lang) {
  // Whoever follows a link in one language goes on in it.
  if (!chosen) document.cookie = `language=${lang}; path=/; samesite=lax`;
} else if (chosen !== lang && document.querySelector(`footer [hreflang="${chosen}"]`)) {
  // A shared cache knows nothing of the visitor's choice, and has answered in the browser's.
  url.searchParams.set("lang", chosen);
  if (url.href !== location.href) location.replace(url);
}
