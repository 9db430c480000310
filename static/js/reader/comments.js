// Comments in the margin. The server sends only those that the reader has reached.

import { coalesced, get, getPage, on, post } from "../chat/server.js";
import { shareStream } from "../chat/tabs.js";
import { reasonFor } from "./highlights.js";
import { paragraphs, text } from "./text.js";

const drawer = document.getElementById("margin");
const onChapter = document.getElementById("on-chapter");
const ahead = document.getElementById("ahead");
const marks = new Map(); // By paragraph.
const drafts = new Map(); // Forms with unsent text, by address.
let address = null; // Of the page that the drawer shows.

const refresh = coalesced(async () => {
  showCounts(await get(drawer.dataset.url));
  if (!drawer.open) return;
  const [asked, page] = [address, await getPage(address)];
  const [shown, fresh] = [drawer, page].map((each) => each.querySelector("#comment-list"));
  // An unchanged list stays, with the spoilers that were unfolded.
  if (asked === address && fresh.textContent !== shown.textContent) shown.replaceChildren(...fresh.childNodes);
});

export function showComments() {
  refresh();
  shareStream();
  on(["comment", "sync"], refresh);
  text.addEventListener("place-saved", () => ahead.textContent && refresh());
  onChapter.addEventListener("click", (event) => {
    event.preventDefault();
    openComments().catch(() => location.assign(onChapter.href));
  });
  drawer.addEventListener("click", (event) => event.target === drawer && drawer.close());
  drawer.lastElementChild.addEventListener("submit", onSubmit);
}

function showCounts({ by_paragraph: counts, on_chapter: whole, ahead: unseen }) {
  onChapter.lastElementChild.textContent = whole ? `(${whole})` : "";
  ahead.textContent = unseen ? ahead.dataset.label.replace("{count}", unseen) : "";
  for (const number of new Set([...marks.keys(), ...Object.keys(counts)])) {
    const mark = marks.get(number) ?? addMark(number);
    mark.hidden = !counts[number];
    mark.dataset.count = counts[number] > 99 ? "99+" : counts[number];
    mark.ariaLabel = drawer.dataset.label.replace("{count}", counts[number]);
  }
}

// It holds no text and takes no room, so neither the place nor the layout changes.
function addMark(number) {
  const mark = Object.assign(document.createElement("button"), { className: "reader-mark" });
  mark.addEventListener("click", (event) => {
    event.stopPropagation();
    openComments(number).catch(() => location.assign(addressOf(number)));
  });
  const paragraph = paragraphs[number - 1];
  (paragraph?.querySelector(":scope > :is(td, th)") ?? paragraph)?.prepend(mark);
  marks.set(number, mark);
  return mark;
}

const addressOf = (paragraph) => onChapter.href + (paragraph ? `&paragraph=${paragraph}` : "");

export async function openComments(paragraph) {
  const page = await getPage(addressOf(paragraph));
  const typed = drawer.querySelector("#comment-form");
  if (typed?.text.value) drafts.set(address, typed);
  address = addressOf(paragraph);
  if (drafts.has(address)) page.getElementById("comment-form")?.replaceWith(drafts.get(address));
  drafts.delete(address);
  drawer.lastElementChild.replaceChildren(page.getElementById("comments"));
  drawer.showModal();
  drawer.scrollTop = drawer.scrollHeight;
}

async function onSubmit(event) {
  event.preventDefault();
  const form = event.target;
  const [problem, sent] = [drawer.querySelector("[role=alert]"), form.text?.value];
  try {
    await post(drawer.dataset.url, new FormData(form));
    if (form.text?.value === sent && sent) form.text.value = "";
    // The key changes only after an answer, so sending it again posts it once.
    if (form.key) form.key.value = crypto.getRandomValues(new Uint32Array(4)).join("");
    problem.hidden = true;
    refresh();
  } catch (failure) {
    [problem.textContent, problem.hidden] = [reasonFor(failure), false];
  }
}
