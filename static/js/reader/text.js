// The chapter on the screen: which paragraph is being read, and how much has been read.

export const text = document.getElementById("text");
export const paragraphs = text ? [...text.querySelectorAll("[data-p]")] : [];

// Just under the bar. A paragraph is the current one until its last line has passed this.
const topLine = () => document.querySelector(".reader-bar").offsetHeight + 8;

/** From 1, as the server counts. */
export function currentParagraph() {
  const line = topLine() + 4;
  let [low, high] = [0, paragraphs.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (paragraphs[middle].getBoundingClientRect().bottom > line) high = middle;
    else low = middle + 1;
  }
  return low + 1;
}

export function showParagraph(number) {
  const paragraph = paragraphs[Math.min(number, paragraphs.length) - 1];
  if (number > 1 && paragraph) scrollBy(0, paragraph.getBoundingClientRect().top - topLine());
  else scrollTo(0, 0);
}

export function beginningOf(number) {
  const words = paragraphs[number - 1]?.textContent.trim().replace(/\s+/g, " ") ?? "";
  return [...words].slice(0, 200).join("");
}

export const hasEnded = () => text.getBoundingClientRect().bottom < innerHeight - 80;

export function shareRead() {
  if (hasEnded()) return 1;
  const left = text.getBoundingClientRect().bottom - (innerHeight - 80);
  return Math.max(0, scrollY) / (Math.max(0, scrollY) + left || 1);
}

export function shareOfBook() {
  const [before, words, after] = ["before", "words", "after"].map((name) => +text.dataset[name]);
  return (before + words * shareRead()) / (before + words + after || 1);
}

/** Vertical text overflows its first band downwards, and only a script can make room for that. */
export function setVerticalText() {
  const fit = (band) => (band.style.marginBottom = `${band.scrollHeight - band.clientHeight}px`);
  const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => fit(target)));
  for (const band of text.querySelectorAll(".vertical:not(.vertical *)")) {
    band.style.marginBottom = 0; // The stylesheet turns it only once it has a style.
    fit(band);
    resized.observe(band);
    band.addEventListener("load", () => fit(band), true);
    text.addEventListener("reflow", () => fit(band));
  }
}

/** Runs `change`, and leaves the same line at the top of the screen. */
export function keepingScrollPosition(change) {
  const paragraph = scrollY > 0 && paragraphs[currentParagraph() - 1];
  const before = paragraph && paragraph.getBoundingClientRect();
  change();
  text?.dispatchEvent(new Event("reflow"));
  if (!paragraph) return;
  const after = paragraph.getBoundingClientRect();
  const passed = (topLine() - before.top) / (before.height || 1);
  scrollBy(0, after.top + passed * after.height - topLine());
}
