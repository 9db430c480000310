"""Text made comparable in Python, so that no database has to decide."""

import hashlib
import unicodedata


def tidy(text: str) -> str:
    """One line, composed, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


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
