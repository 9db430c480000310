"""The form in which partly typed text is a prefix of the text it is on its way to."""

import re
import unicodedata
from functools import lru_cache

from core.text import fold, tidy
from shop.search.words import UNSPACED, is_unspaced

SPACE_BETWEEN_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
ASCII_WORD = re.compile("[a-z0-9]+")
APOSTROPHES = "'’"
DOUBLE_VOWELS = dict(zip("ᅪᅫᅬᅯᅰᅱᅴ", ["ᅩᅡ", "ᅩᅢ", "ᅩᅵ", "ᅮᅥ", "ᅮᅦ", "ᅮᅵ", "ᅳᅵ"], strict=True))


def _keys_for(consonant: str) -> str:
    names = unicodedata.name(consonant).split()[-1].split("-")
    return "".join(unicodedata.lookup(f"HANGUL CHOSEONG {name}") for name in names)


# Hangul as the keys that type it. On the way to 해리 the box holds 핼, whose last consonant then
# moves on to the next syllable; so a final consonant is written as an initial one.
KEYSTROKES = str.maketrans(
    DOUBLE_VOWELS
    | {chr(code): _keys_for(chr(code)) for code in (*range(0x11A8, 0x11C3), 0x111A, 0x1121)}
)


def words(text: str) -> list[str]:
    """Without the punctuation between them. An apostrophe is part of its word."""
    kept = (c if c in APOSTROPHES or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return [word for part in "".join(kept).split() if (word := part.strip(APOSTROPHES))]


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Without case, accents, punctuation, or the spaces that Chinese and Korean leave optional."""
    if text.isascii() and text.isprintable():  # The same result, sooner.
        return " ".join(ASCII_WORD.findall(fold(text).replace("'", "")))
    letters = unicodedata.normalize("NFD", " ".join(words(fold(text))).replace("'", ""))
    return SPACE_BETWEEN_UNSPACED.sub("", letters.translate(KEYSTROKES))


def continues(typed: str, whole: str) -> bool:
    """Whether the key `typed` begins at the start of some word of the key `whole`."""
    return typed in whole if is_unspaced(typed) else f" {typed}" in f" {whole}"


def ends_in_hangul(text: str) -> bool:
    return "\u1100" <= key(text)[-1:] <= "\u11ff"


def settled(text: str) -> str:
    """Without the last Hangul letter, which the next key may yet move or change."""
    letters = unicodedata.normalize("NFKD", text)
    return tidy(re.sub("[\u1100-\u115f]?[\u1160-\u11a7]?$|[\u11a8-\u11ff]$", "", letters))
