"""Text cut into words, and words into the terms that the index files them under."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from core.text import fold

# Scripts whose words cannot be told by spaces: Thai, Lao, Burmese, Khmer, kana, Han, Hangul.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff"
    r"\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
RUN = re.compile(f"[{UNSPACED}]+")
# Applied after `_Letters`. The signs that end C++ and C# are part of the word.
WORD = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}+#.-]+(?:(?<=[a-z])[+#]+(?!\w))?")
INITIALS = re.compile(r"\b[^\W\d](?:[. ]+[^\W\d]\b)+")
KATAKANA_TO_HIRAGANA = 0x60


class _Letters(dict[int, str]):
    """For `str.translate`: blanks punctuation, and sets each symbol apart as a word."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        category = unicodedata.category(letter)
        if "ァ" <= letter <= "ヶ":
            letter = chr(code - KATAKANA_TO_HIRAGANA)
        elif category == "So":
            letter = f" {letter} "
        elif category[0] not in "LMN" and letter not in "'+#.-":
            letter = " "
        if code <= 0xFFFF:  # Keeps the table small whatever is typed.
            self[code] = letter
        return letter


LETTERS = _Letters()


def _plain(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", fold(text)).translate(LETTERS)


def words_of(text: str) -> list[str]:
    return WORD.findall(_plain(text).replace("'", ""))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and RUN.match(word) is not None


def pairs(run: str) -> list[str]:
    """The terms that a book must all have to hold this fragment of an unspaced script."""
    return [first + second for first, second in pairwise(run)] or [run]


@lru_cache(maxsize=4096)  # Authors and series recur.
def terms_of(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A name's own terms, and the further ones that other ways of typing it need."""
    plain = _plain(text.replace("&", " and "))
    words = WORD.findall(plain.replace("'", ""))
    further = []
    if "'" in plain or "-" in plain or "." in plain:
        for compound in plain.split():
            if len(parts := WORD.findall(compound.replace("'", " "))) > 1:
                further += [*parts, "".join(parts)]  # L'Étranger, Spider-Man
    further += (re.sub("[. ]", "", initials) for initials in INITIALS.findall(plain))
    if not plain.isascii() and (run := "".join(RUN.findall(plain))):
        # Pairs span spaces, which Korean titles are written both with and without.
        words = [*(word for word in words if not is_unspaced(word)), *pairs(run)]
        further += run
    return tuple(dict.fromkeys(words)), tuple(further)
