// Left, right and space turn a screenful, and go on into the next or the previous chapter.

export function pageByKeyboard() {
  const text = document.querySelector("main .reader-text");
  const forward = getComputedStyle(text).direction === "rtl" ? -1 : 1;

  document.addEventListener("keydown", (event) => {
    const step = {
      ArrowRight: forward,
      ArrowLeft: -forward,
      PageDown: 1,
      PageUp: -1,
      " ": event.shiftKey ? -1 : 1,
    }[event.key];
    if (!step || belongsElsewhere(event)) return;
    event.preventDefault();
    const room = step > 0 ? document.documentElement.scrollHeight - innerHeight - scrollY : scrollY;
    if (room > 2) scrollBy(0, step * screenful());
    else if (!event.repeat) turnChapter(step);
  });
}

function belongsElsewhere({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (altKey || ctrlKey || metaKey || (shiftKey && key !== " ")) return true;
  if (key === " " && target.closest("button, summary")) return true;
  return target.closest("input, select, textarea, table, dialog[open], #note, #appearance, #selection");
}

// The height of the window without the two bars and one line of overlap.
function screenful() {
  const line = parseFloat(getComputedStyle(document.querySelector("main .reader-text")).lineHeight);
  return Math.max(line, innerHeight - 84 - line);
}

function turnChapter(step) {
  const link = document.querySelector(`.reader-end a[rel="${step > 0 ? "next" : "prev"}"]`);
  if (link) location.assign(step > 0 ? link.href : `${link.href}#end`);
}
