"""Which chapters are free, and what a corrected file must not open."""

import re
from collections.abc import Callable
from functools import cached_property

from core.markup import body_of
from shop.epub.manuscript import Part
from shop.epub.trees import letters, text_of
from shop.publishing.models import Chapter

# Fewer make a part's title page or a note, and hardly a chapter.
LETTERS_IN_A_CHAPTER = 1000
# A shorter sentence, or fewer of them, may stand in two chapters by chance.
LETTERS_IN_A_SENTENCE = 12
TELLING_SENTENCES = 3


def sample_length(parts: list[Part]) -> int:
    """Through the first real chapter; or up to it, if it is the only one."""
    work = [position for position, part in enumerate(parts, 1) if not part.is_apparatus]
    long = [at for at in work if letters(text_of(parts[at - 1].tree)) >= LETTERS_IN_A_CHAPTER]
    chapters = long or work or [1]
    return chapters[0] if len(chapters) > 1 else chapters[0] - 1


class ClosedText:
    """What was closed to a reader before an import. Titles and files mislead, so text decides."""

    def __init__(self, stored: list[Chapter], is_open: Callable[[Chapter], bool]) -> None:
        self._is_open = is_open
        self._open = {each.number: each.html for each in stored if is_open(each)}
        self._closed = {each.number: each.html for each in stored if not is_open(each)}

    def first_to_open(self, chapters: list[Chapter]) -> Chapter | None:
        """The first of them that is open, and holds something that was closed."""
        lost_one = not self._closed.keys() <= {chapter.number for chapter in chapters}
        for chapter in filter(self._is_open, chapters if self._closed else []):
            if chapter.number in self._closed:
                return chapter
            if chapter.html == self._open.get(chapter.number):
                continue
            sentences = _sentences(chapter.html)
            fresh = sentences - self._open_sentences
            closed = len(fresh & self._closed_sentences)
            is_telling = chapter.number not in self._open or len(fresh) >= TELLING_SENTENCES
            may_be_rewritten = lost_one and is_telling and fresh == sentences
            if may_be_rewritten or closed >= TELLING_SENTENCES or closed > len(sentences) / 2:
                return chapter
        return None

    @cached_property
    def _open_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._open.values()))

    @cached_property
    def _closed_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._closed.values()))


def _sentences(html: str) -> set[int]:
    pieces = re.split("[.!?。！？؟।]", body_of(html).text())
    bare = (re.sub(r"\W+", "", piece).casefold() for piece in pieces)
    return {hash(sentence) for sentence in bare if len(sentence) >= LETTERS_IN_A_SENTENCE}
