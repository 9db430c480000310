"""Splits text into words, index terms, and the prefix keys that autocomplete compares."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from core.text import fold, tidy
from shop.search.numbers import numbers_in

# Scripts that need no spaces between words: Thai, Lao, Burmese, Khmer, kana, Han, Hangul.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff"
    r"\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
RUN = re.compile(f"[{UNSPACED}]+")
# Applied after `_Letters`. The signs that end C++ and C# are part of the word.
WORD = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}+#.-]+(?:(?<=[a-z])[+#]+(?!\w))?")
AMPERSAND = re.compile(r"&(?=.*\w)")
ARABIC_ARTICLE = "ال"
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


class _SameLetters(dict[int, str]):
    """For `str.translate`: one form of each letter or digit that keyboards write in several."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        if letter.isdecimal():
            letter = str(unicodedata.decimal(letter))
        elif unicodedata.name(letter, "").startswith("CJK UNIFIED"):
            letter = _to_simplified()(letter)
        if code <= 0xFFFF:
            self[code] = letter
        return letter


@cache
def _to_simplified() -> Callable[[str], str]:
    from opencc import OpenCC  # Only a shop with Chinese text pays for loading it.

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


SAME_LETTERS = _SameLetters(zip(map(ord, "يىېكڪةەہھٱ"), "یییککهههها", strict=True))


def unified(text: str) -> str:
    text = fold(text)
    return text if text.isascii() else text.translate(SAME_LETTERS)


def search_words(text: str) -> list[str]:
    """As the index has them. Text without a letter or digit, such as "?!", is one word."""
    text = unified(text)
    return words_of(AMPERSAND.sub(" and ", text)) or ["".join(text.split())] * bool(text)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and RUN.match(word) is not None


def bigrams(word: str) -> list[str]:
    """The terms that a book must all have to hold this word, which may be of an unspaced script."""
    pairs = [first + second for first, second in pairwise(word)] if is_unspaced(word) else []
    return pairs or [word]


class Terms(NamedTuple):
    words: tuple[str, ...]  # In an unspaced script, each character counts as a word.
    places: dict[str, int]  # For each term, a bit for each of the words that it stands for.


@lru_cache(maxsize=4096)  # Authors and series recur.
def terms_of(name: str) -> Terms:
    """A name's words, and further terms for other ways of typing them."""
    words: list[str] = []
    places: dict[str, int] = defaultdict(int)

    def add(term: str, start: int, stop: int) -> None:
        places[term] |= (1 << stop) - (1 << start)

    for compound in _plain(AMPERSAND.sub(" and ", unified(name))).split():
        start = len(words)
        for word in WORD.findall(compound.replace("'", "")):
            words += word if is_unspaced(word) else [word]
        if not compound.isalnum() and len(parts := WORD.findall(compound.replace("'", " "))) > 1:
            for term in {*parts, "".join(parts)}.difference(words, "dlst"):  # L'Étranger
                add(term, start, len(words))
    words = words or search_words(name)
    initials = ""
    for at, word in enumerate(words):
        add(word, at, at + 1)
        if is_unspaced(word):
            # Bigrams span spaces, because Korean titles are written both with and without them.
            if at and is_unspaced(words[at - 1]):
                add(words[at - 1] + word, at - 1, at + 1)
        elif word.startswith(ARABIC_ARTICLE) and len(word) > 3:
            add(word.removeprefix(ARABIC_ARTICLE), at, at + 1)
        initials = initials + word if len(word) == 1 and "a" <= word <= "z" else ""
        if len(initials) > 1:
            add(initials, at + 1 - len(initials), at + 1)
    for number in numbers_in(words):
        add(*number)
    return Terms(tuple(words), dict(places))


# Prefix keys

SPACE_BETWEEN_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
ASCII_WORD = re.compile("[a-z0-9]+")
APOSTROPHES = "'’"
DOUBLE_VOWELS = dict(zip("ᅪᅫᅬᅯᅰᅱᅴ", ["ᅩᅡ", "ᅩᅢ", "ᅩᅵ", "ᅮᅥ", "ᅮᅦ", "ᅮᅵ", "ᅳᅵ"], strict=True))


def _keys_for(consonant: str) -> str:
    names = unicodedata.name(consonant).split()[-1].split("-")
    return "".join(unicodedata.lookup(f"HANGUL CHOSEONG {name}") for name in names)


# Maps Hangul to the keystrokes that type it. While 해리 is typed the box holds 핼, whose last
# consonant then moves to the next syllable. So a final consonant is written as an initial one.
KEYSTROKES = str.maketrans(
    DOUBLE_VOWELS
    | {chr(code): _keys_for(chr(code)) for code in (*range(0x11A8, 0x11C3), 0x111A, 0x1121)}
)


def split_words(text: str) -> list[str]:
    """The words as they are spelled, without punctuation. An apostrophe is part of its word."""
    kept = (c if c in APOSTROPHES or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return [word for part in "".join(kept).split() if (word := part.strip(APOSTROPHES))]


@lru_cache(maxsize=4096)
def prefix_key(text: str) -> str:
    """A form in which partly typed text is a prefix of the finished text.

    It has no case, accents or punctuation, nor the spaces that are optional in Chinese and Korean.
    """
    if text.isascii() and text.isprintable():  # A faster way to the same result.
        return " ".join(ASCII_WORD.findall(fold(text).replace("'", "")))
    letters = unicodedata.normalize("NFD", " ".join(split_words(unified(text))).replace("'", ""))
    return SPACE_BETWEEN_UNSPACED.sub("", letters.translate(KEYSTROKES))


def continues(typed: str, whole: str) -> bool:
    """Whether the key `typed` begins at the start of some word of the key `whole`."""
    return typed in whole if is_unspaced(typed) else f" {typed}" in f" {whole}"


def ends_in_hangul(text: str) -> bool:
    return "\u1100" <= prefix_key(text)[-1:] <= "\u11ff"


def without_last_letter(text: str) -> str:
    """Drops the last Hangul letter, which the next keystroke may still move or change."""
    letters = unicodedata.normalize("NFKD", text)
    return tidy(re.sub("[\u1100-\u115f]?[\u1160-\u11a7]?$|[\u11a8-\u11ff]$", "", letters))
