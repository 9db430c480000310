// Theme and type size change at once. The cookie is the one that shop/reader/views.py reads.

import { keepingScrollPosition } from "./text.js";

const YEAR = 365 * 24 * 3600;

export function watchAppearance() {
  const form = document.getElementById("appearance");
  const { theme, size } = form.elements;
  const apply = () =>
    keepingScrollPosition(() =>
      Object.assign(document.documentElement.dataset, { theme: theme.value, size: size.value }),
    );

  form.addEventListener("input", () => {
    document.cookie = `reader=${theme.value}.${size.value}; path=/; max-age=${YEAR}; samesite=lax`;
    apply();
  });
  // The Back button may restore a page from before the change.
  addEventListener("pageshow", () => {
    const saved = document.cookie.match(/(?:^|; )reader=(\w+)\.(\d)/);
    if (!saved) return;
    [theme.value, size.value] = saved.slice(1);
    apply();
  });
}
