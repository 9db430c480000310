// Shows the time left, and hides the top bar while the reader scrolls down.

import { shareOfBook, shareRead, text } from "./text.js";

const language = document.documentElement.lang;
const inUnit = (unit) => new Intl.NumberFormat(language, { style: "unit", unit }).format;
const [asHours, asMinutes, asPercent] = ["hour", "minute", "percent"].map(inUnit);

function timeFor(words) {
  const minutes = Math.max(1, Math.ceil(words / text.dataset.speed));
  if (minutes < 60) return asMinutes(minutes);
  if (minutes >= 180 || minutes % 60 === 0) return asHours(Math.round(minutes / 60));
  return `${asHours(Math.floor(minutes / 60))} ${asMinutes(minutes % 60)}`;
}

export function showProgress() {
  const line = document.getElementById("progress");
  const [chapter, book] = line.children;
  const show = () => {
    const share = shareRead();
    const left = text.dataset.words * (1 - share);
    const inBook = left + Number(text.dataset.after);
    const percent = asPercent(Math.floor(100 * shareOfBook()));
    line.style.setProperty("--read", `${100 * share}%`);
    chapter.textContent =
      share < 1 ? line.dataset.left.replace("{time}", timeFor(left)) : line.dataset.ended;
    book.textContent = inBook
      ? line.dataset.book.replace("{percent}", percent).replace("{time}", timeFor(inBook))
      : percent;
  };
  addEventListener("scroll", show, { passive: true });
  new ResizeObserver(show).observe(text);
}

export function hideBarWhileReading() {
  const bar = document.querySelector(".reader-bar");
  let last = scrollY;
  const follow = () => {
    if (Math.abs(scrollY - last) < 12) return;
    bar.classList.toggle("away", scrollY > last && scrollY > 80 && shareRead() < 1);
    last = scrollY;
  };
  addEventListener("scroll", follow, { passive: true });
  bar.addEventListener("click", () => bar.classList.remove("away"));
  bar.addEventListener("mousemove", () => bar.classList.remove("away"));
  text.addEventListener("click", (event) => {
    const isTap = !event.target.closest("a") && getSelection().isCollapsed;
    if (isTap && scrollY > 80) bar.classList.toggle("away");
  });
}
