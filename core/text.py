"""Normalising text in Python, so that every database agrees on what is equal."""

import hashlib
import re
import unicodedata

UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff]")
APOSTROPHES = re.compile("[’‘ʼʻ´`′]")
# Latin, Greek and Cyrillic accents; Hebrew and Arabic vowel marks; soft hyphens and joiners.
ACCENTS = re.compile(
    r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    r"\u00ad\u200c-\u200f\ufe00-\ufe0f]"
)
# Letters that Unicode does not take apart.
PLAIN_LETTERS = str.maketrans("øłđðħıŧ", "olddhit") | str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"}
)


def tidy(text: str) -> str:
    """One line, composed, with single spaces and without colour codes or control characters."""
    return " ".join(unicodedata.normalize("NFC", UNPRINTABLE.sub("", text)).split())


def tidy_lines(text: str) -> str:
    """With one kind of line break, and without colour codes or control characters."""
    return "\n".join(UNPRINTABLE.sub("", text).splitlines()).strip()


def encodable(text: str) -> str:
    """With "?" for each lone surrogate, which JSON can carry and no database can store."""
    return text.encode(errors="replace").decode()


def caseless(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(unicodedata.normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """As `caseless`, and without the accents that people leave out when they search."""
    if text.isascii():
        return tidy(text.lower().replace("`", "'"))
    # Apostrophes go first, since NFKC turns an acute accent used as one into a space.
    letters = unicodedata.normalize("NFD", caseless(APOSTROPHES.sub("'", text)))
    return tidy(ACCENTS.sub("", letters).translate(PLAIN_LETTERS))


def digest(text: str) -> str:
    """64 hex digits that stand for a secret, or for a key of any length and alphabet."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def excerpt(text: str, word: str, length: int = 200) -> str:
    """The part of a long text around a folded word."""
    # Folding changes the text's length, so the position is found by bisecting the original.
    low, high = 0, len(text)
    while high - low > length // 8:
        middle = (low + high) // 2
        low, high = (low, middle) if word in fold(text[:middle]) else (middle, high)
    start = max(0, min(high - length // 2, len(text) - length))
    return "…" * (start > 0) + text[start : start + length] + "…" * (start + length < len(text))
