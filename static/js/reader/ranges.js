// Places in the text as the server counts them: a paragraph, and letters without white space.

import { paragraphs } from "./text.js";

// The same characters as in `letters_of`.
const LETTER = /[^\s\x1c-\x1f\x85]/gu;
export const countLetters = (words) => words.match(LETTER)?.length ?? 0;

function* lettersFrom(number) {
  for (const paragraph of paragraphs.slice(number - 1)) {
    const nodes = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode()) {
      const node = nodes.currentNode;
      for (const { index, 0: letter } of node.data.matchAll(LETTER)) yield [node, index, index + letter.length];
    }
  }
}

export function rangeOf({ paragraph, start, length }) {
  const range = new Range();
  let at = 0;
  for (const [node, from, to] of lettersFrom(paragraph)) {
    if (at === start) range.setStart(node, from);
    if (++at === start + length) {
      range.setEnd(node, to);
      break;
    }
  }
  return range;
}

/** The part of the chapter that is selected, or null. */
export function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const parts = paragraphs.filter((each) => range.intersectsNode(each)).map((each) => partOf(each, range));
  const [first, ...more] = parts.filter((part) => countLetters(part.text));
  if (!first) return null;
  return { ...first, text: [first, ...more].map((part) => part.text.trim().replace(/\s+/g, " ")).join("\n") };
}

function partOf(paragraph, range) {
  const [before, inside] = [new Range(), new Range()];
  for (const each of [before, inside]) each.selectNodeContents(paragraph);
  if (paragraph.contains(range.startContainer)) inside.setStart(range.startContainer, range.startOffset);
  if (paragraph.contains(range.endContainer)) inside.setEnd(range.endContainer, range.endOffset);
  before.setEnd(inside.startContainer, inside.startOffset);
  return { paragraph: Number(paragraph.dataset.p), start: countLetters(`${before}`), text: `${inside}` };
}

/** Every sentence of the chapter, for choosing one by keyboard. */
export function sentences() {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "sentence" });
  return paragraphs.flatMap((each, index) => {
    let end = 0;
    const found = [...segmenter.segment(each.textContent.replace(/\s/g, " "))].map(({ segment }) => {
      const [start, length] = [end, countLetters(segment)];
      end += length;
      return { paragraph: index + 1, start, length };
    });
    return found.filter(({ length }) => length);
  });
}
