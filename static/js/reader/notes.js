// A footnote opens over the page, so that the reader does not lose the line.

import { text } from "./text.js";

export function openNotesInPlace() {
  const panel = document.getElementById("note");
  if (!panel.showPopover) return;
  document.addEventListener("click", (event) => {
    const mark = event.target.closest('a[role="doc-noteref"][href^="#"]');
    const note = mark && document.getElementById(decodeURIComponent(mark.hash.slice(1)));
    if (note && text.contains(note)) {
      event.preventDefault();
      const copy = note.cloneNode(true);
      for (const named of copy.querySelectorAll("[id]")) named.removeAttribute("id");
      panel.lastElementChild.replaceChildren(...copy.childNodes);
      panel.togglePopover(true);
      panel.focus({ preventScroll: true });
      const giveFocusBack = (toggle) => {
        if (toggle.newState === "closed") mark.focus({ preventScroll: true });
      };
      panel.ontoggle = giveFocusBack;
    } else if (event.target.closest("#note a")) {
      panel.hidePopover();
    }
  });
}
