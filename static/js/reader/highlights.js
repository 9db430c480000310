// A member's highlights. They are painted over the text, which therefore never moves.

import { coalesced, get, post } from "../chat/server.js";
import { rangeOf } from "./ranges.js";
import { text } from "./text.js";

const { url, offline } = document.getElementById("selection").dataset;
const drawer = document.getElementById("highlight");
const form = drawer.querySelector("div > form");
const problem = form.querySelector("[role=alert]");
let highlights = [];
let edited = null;

export const reasonFor = (failure) => failure.message || offline;

export function showHighlights() {
  const refresh = coalesced(async () => paint(await get(url)));
  refresh();
  // Another device may have added some.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  text.addEventListener("click", onClick, true);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    finish(event.submitter?.value);
  });
  // Closing it must not lose what was typed.
  for (const [target, name] of [[drawer, "cancel"], [drawer.firstElementChild, "submit"]]) {
    target.addEventListener(name, (event) => {
      if (form.note.value === edited.note || !problem.hidden) return;
      event.preventDefault();
      finish("save");
    });
  }
}

function paint({ id, items }) {
  highlights = items.map((each) => ({ ...each, range: rangeOf(each) }));
  for (const [name, hasNote] of [["plain", false], ["noted", true]]) {
    const ranges = highlights.filter(({ note }) => Boolean(note) === hasNote).map(({ range }) => range);
    CSS.highlights?.set(name, new Highlight(...ranges));
  }
  return highlights.find((each) => each.id === id);
}

export const addHighlight = async (words) => paint(await post(url, words));

export function editHighlight(highlight) {
  edited = highlight;
  form.querySelector("blockquote").textContent = highlight.range;
  [form.elements.id.value, form.note.value, problem.hidden] = [highlight.id, highlight.note, true];
  drawer.showModal();
}

function onClick(event) {
  if (event.target.closest("a, button") || !getSelection().isCollapsed) return;
  const { clientX: x, clientY: y } = event;
  const isUnder = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
  const found = highlights.findLast(({ range }) => [...range.getClientRects()].some(isUnder));
  if (found) {
    event.stopPropagation();
    editHighlight(found);
  }
}

async function finish(action) {
  const change = action === "remove" ? { remove: "" } : { note: form.note.value, was: edited.note };
  try {
    if (action === "remove" || change.note !== change.was) paint(await post(url, { id: edited.id, ...change }));
    if (action === "share") form.submit();
    else drawer.close();
  } catch (failure) {
    [problem.textContent, problem.hidden] = [reasonFor(failure), false];
    // They have now seen the other device's note, so saving again replaces it.
    if (failure.status === 409) get(url).then((all) => (edited = paint({ ...all, id: edited.id }) ?? edited), () => {});
  }
}
