// DOM helpers for the open conversation.

export const chat = document.getElementById("chat");
export const thread = document.getElementById("thread");

// The scroller is reversed: 0 is its end, and further up is negative.
export const isAtEnd = () => chat.scrollTop > -60;
export const goToEnd = () => (chat.scrollTop = 0);

// Applies a change without moving what the reader is looking at.
export function keepingPlace(change) {
  const wasAtEnd = isAtEnd() && !document.hidden && !document.getElementById("later");
  const anchor = lastInView(), top = anchor?.getBoundingClientRect().top;
  change();
  if (wasAtEnd) goToEnd();
  else if (anchor) chat.scrollTop += anchor.getBoundingClientRect().top - top;
}

export function lastInView() {
  const { bottom } = chat.getBoundingClientRect();
  return [...thread.querySelectorAll("[data-seq]")].findLast((line) => line.getBoundingClientRect().top < bottom);
}

export function showDeleted(seq) {
  const line = document.getElementById(`m-${seq}`);
  if (line?.matches(".event")) return line.replaceChildren(fromTemplate("deleted").textContent);
  const parts = line?.querySelectorAll(":scope > p, .shared, .options") ?? [];
  if (!line?.querySelector(".options")) return;
  parts[0].before(fromTemplate("deleted"));
  for (const part of parts) part.remove();
}

export function showSeen(seen) {
  const earlier = thread.querySelector(".seen");
  const time = seen && document.querySelector(`#m-${seen.seq} time`);
  if (time && time.nextElementSibling === earlier && earlier?.textContent === seen.label) return;
  earlier?.remove();
  time?.after(Object.assign(document.createElement("span"), { className: "seen", textContent: seen.label }));
}

export const fromTemplate = (template) => document.getElementById(template).content.firstElementChild.cloneNode(true);
