"""Text made comparable in Python, so that no database has to decide."""

import hashlib
import re
import unicodedata

UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff]")


def tidy(text: str) -> str:
    """One line, composed, with single spaces and without colour codes or control characters."""
    return " ".join(unicodedata.normalize("NFC", UNPRINTABLE.sub("", text)).split())


def caseless(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(unicodedata.normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """As `caseless`, and without the accents that people leave out when they search."""
    letters = unicodedata.normalize("NFD", caseless(text).replace("’", "'"))
    return tidy("".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f"))


def digest(text: str) -> str:
    """64 hex digits that stand for a secret, or for a key of any length and alphabet."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
