"""Whether a search may be shown to everyone, and in which words."""

from collections.abc import Iterator

from shop.catalogue.models import Book
from shop.search.finding import as_you_type
from shop.search.words import is_unspaced
from shop.suggesting import searchers, spelling
from shop.suggesting.models import MAX_PHRASE
from shop.suggesting.searchers import Searchers

ENOUGH_PEOPLE = 3
BOOKS_TRIED = 10


def shared_wording(text: str, who: Searchers) -> str:
    """Empty unless enough people searched for it, and one listed book bears out every word.

    Members may combine a book's words as they like. Guests are harder to tell apart, so they
    only help to raise a whole title, author, series or tag.
    """
    if searchers.people(who) < ENOUGH_PEOPLE:
        return ""
    by_members = searchers.members(who) >= ENOUGH_PEOPLE
    for names in _names_by_book(text):
        wording = next((name for name in names if spelling.key(name) == spelling.key(text)), "")
        if not wording and by_members:
            wording = _in_the_words_of(names, text)
        if 0 < len(wording := wording.lower()) <= MAX_PHRASE:
            return wording
    return ""


def _names_by_book(text: str) -> Iterator[list[str]]:
    books = Book.objects.listed().filter(pk__in=as_you_type(text, BOOKS_TRIED)).order_by("pk")
    for book in books.select_related("series").prefetch_related("authors", "tags"):
        names = [book.title, book.cover_title, book.series, *book.authors.all(), *book.tags.all()]
        yield [str(name) for name in names if name]


def _in_the_words_of(names: list[str], text: str) -> str:
    """The text as the book spells it; empty if it has any other word, or repeats one."""
    title, _cover_title, *others = names
    unused = spelling.words(" ".join([title, *others]))
    run_on = "".join(unused)
    wording = []
    for typed in spelling.words(text):
        if word := next((w for w in unused if spelling.key(w) == spelling.key(typed)), None):
            unused.remove(word)
            wording.append(word)
        elif is_unspaced(typed) and len(typed) > 1 and typed in run_on:
            run_on = run_on.replace(typed, " ", 1)
            wording.append(typed)
        else:
            return ""
    return " ".join(wording)
