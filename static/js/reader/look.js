// Theme and type size change at once. The cookie is the one that shop/reading/look.py reads.

import { holdingStill } from "./text.js";

const YEAR = 365 * 24 * 3600;

export function keepLook() {
  const form = document.getElementById("look");
  const { theme, size } = form.elements;
  const wear = () =>
    holdingStill(() =>
      Object.assign(document.documentElement.dataset, { theme: theme.value, size: size.value }),
    );

  form.addEventListener("input", () => {
    document.cookie = `reader=${theme.value}.${size.value}; path=/; max-age=${YEAR}; samesite=lax`;
    wear();
  });
  // Back brings a page from before the change.
  addEventListener("pageshow", () => {
    const kept = document.cookie.match(/(?:^|; )reader=(\w+)\.(\d)/);
    if (!kept) return;
    [theme.value, size.value] = kept.slice(1);
    wear();
  });
}
