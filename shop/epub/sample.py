"""Which chapters are free."""

import re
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


class Sample:
    """What was free and what was paid before an import."""

    def __init__(self, stored: list[Chapter]) -> None:
        self._free = {each.number: each.html for each in stored if each.is_free}
        self._paid = {each.number: each.html for each in stored if not each.is_free}

    def first_paid_among(self, chapters: list[Chapter]) -> Chapter | None:
        """The first that would be free and was paid. Titles and files mislead, so text decides."""
        lost_one = not self._paid.keys() <= {chapter.number for chapter in chapters}
        for chapter in chapters:
            if not (self._paid and chapter.is_free):
                break
            if chapter.number in self._paid:
                return chapter
            if chapter.html == self._free.get(chapter.number):
                continue
            sentences = _sentences(chapter.html)
            fresh = sentences - self._free_sentences
            paid = len(fresh & self._paid_sentences)
            is_telling = chapter.number not in self._free or len(fresh) >= TELLING_SENTENCES
            may_be_rewritten = lost_one and is_telling and fresh == sentences
            if may_be_rewritten or paid >= TELLING_SENTENCES or paid > len(sentences) / 2:
                return chapter
        return None

    @cached_property
    def _free_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._free.values()))

    @cached_property
    def _paid_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._paid.values()))


def _sentences(html: str) -> set[int]:
    pieces = re.split("[.!?。！？؟।]", body_of(html).text())
    bare = (re.sub(r"\W+", "", piece).casefold() for piece in pieces)
    return {hash(sentence) for sentence in bare if len(sentence) >= LETTERS_IN_A_SENTENCE}
