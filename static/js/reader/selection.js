// The bar that acts on selected words, and selecting them without a pointer.

import { openComments } from "./comments.js";
import { addHighlight, editHighlight, reasonFor } from "./highlights.js";
import { rangeOf, selected, sentences } from "./ranges.js";
import { currentParagraph } from "./text.js";

const bar = document.getElementById("selection");
const problem = bar.querySelector("[role=alert]");
let words = null; // Kept, since a tap on the bar may clear the selection first.
let all, first, last, hiding;

export function watchSelection() {
  document.addEventListener("selectionchange", () => {
    clearTimeout(hiding);
    const now = selected();
    if (now) [words, bar.hidden, problem.textContent] = [now, false, ""];
    else hiding = setTimeout(() => (bar.hidden = true), 300);
  });
  bar.addEventListener("mousedown", (event) => event.preventDefault());
  bar.addEventListener("click", ({ target }) => target.value && act(target.value));
  bar.addEventListener("keydown", onKey);

  const mark = document.getElementById("mark");
  mark.hidden = false;
  mark.addEventListener("click", () => {
    all ??= sentences();
    const here = currentParagraph();
    const isOnScreen = (each) => each.paragraph >= here && rangeOf(each).getBoundingClientRect().top > 48;
    first = last = Math.max(all.findIndex(isOnScreen), 0);
    if (!all.length) return;
    if (!selected()) select();
    bar.hidden = false;
    bar.firstElementChild.focus();
  });
}

async function act(action) {
  words = selected() ?? words;
  try {
    if (action === "comment") await openComments(words.paragraph);
    else if (action === "note") editHighlight(await addHighlight(words));
    else await addHighlight(words);
    if (action !== "note" && action !== "comment") getSelection().removeAllRanges();
    bar.hidden = true;
  } catch (failure) {
    clearTimeout(hiding);
    problem.textContent = reasonFor(failure);
  }
}

function onKey(event) {
  if (event.key === "Escape") return getSelection().removeAllRanges();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !all?.length) return;
  event.preventDefault();
  last = Math.min(Math.max(last + step, event.shiftKey ? first : 0), all.length - 1);
  if (!event.shiftKey) first = last;
  select();
}

function select() {
  const [from, to] = [rangeOf(all[first]), rangeOf(all[last])];
  getSelection().setBaseAndExtent(from.startContainer, from.startOffset, to.endContainer, to.endOffset);
  const { top, bottom } = to.getBoundingClientRect();
  if (top < 48 || bottom > innerHeight - 140) scrollBy(0, top - innerHeight / 3);
}
