"""Making, changing and sharing highlights. Each write takes the member's lock first."""

from django.db.models import Sum
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members, require_confirmed
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.text import encodable, tidy_lines
from shop.chapters.models import Chapter
from shop.chapters.paragraphs import letters_of, nearest, offset_of, paragraph_letters, place_of
from shop.highlights.models import Highlight, SharedPassage
from shop.reader.anchors import anchor_at
from shop.reader.queries import Access, access_to

MAX_TEXT = 5000
MAX_NOTE = 5000
MAX_IN_A_BOOK = 5000
MAX_SHARED_TEXT = 400
MAX_SHARED_FROM_A_BOOK = 10
# Of a book's words, and so a limit only for a short one.
MAX_SHARED_SHARE = 0.1
LETTERS_PER_WORD = 5


@atomic_write
def add_highlight(
    member: Member,
    access: Access,
    chapter: Chapter,
    *,
    paragraph: int,
    text: str,
    start: int = 0,
    note: str = "",
) -> Highlight:
    """At the place nearest to `start` that has this text. A repeat returns the same highlight."""
    if not access.may_mark(chapter):
        raise Forbidden(_("You can highlight only a published chapter that you may read."))
    text, note = _within(MAX_TEXT, text), _within(MAX_NOTE, note)
    letters, words = paragraph_letters(chapter.html), letters_of(text)
    at = nearest("".join(letters), words, offset_of(letters, paragraph) + start) if words else None
    if at is None:
        raise Invalid(_("Those words are not in this chapter. It may have been corrected."))
    paragraph, start = place_of(letters, at)
    lock_members(member)
    own = member.highlights.filter(book=chapter.manuscript_id)
    if same := own.filter(
        chapter=chapter, paragraph=paragraph, start=start, length=len(words)
    ).first():
        return set_note(member, same.pk, note, was="") if note else same
    if own.count() >= MAX_IN_A_BOOK:
        raise Conflict(_("You can have %s highlights in a book.") % f"{MAX_IN_A_BOOK:,}")
    where = anchor_at(chapter, paragraph)
    return member.highlights.create(**where, start=start, length=len(words), text=text, note=note)


@atomic_write
def set_note(member: Member, pk: int, note: str, *, was: str | None = None) -> Highlight:
    """`was` is the note that the member saw, so that one device does not undo another's work."""
    lock_members(member)
    highlight, note = get_object_or_404(member.highlights, pk=pk), _within(MAX_NOTE, note)
    if was is not None and highlight.note not in (tidy_lines(was), note):
        raise Conflict(
            _("This note has changed on another device. It now says: %s") % highlight.note
        )
    highlight.note = note
    highlight.save(update_fields=["note"])
    return highlight


@atomic_write
def remove_highlight(member: Member, pk: int) -> None:
    member.highlights.filter(pk=pk).delete()


def _within(limit: int, typed: str) -> str:
    if len(text := tidy_lines(encodable(typed))) > limit:
        raise Invalid(_("That is more than %s characters.") % f"{limit:,}")
    return text


@atomic_write
def share_highlight(member: Member, pk: int) -> SharedPassage:
    """Its words, and never its note. Sharing the same again gives the same address."""
    require_confirmed(member)
    lock_members(member)
    highlight = get_object_or_404(member.highlights, pk=pk)
    access, chapter = access_to(highlight.book.sku, member), highlight.chapter
    if not (chapter and access.is_open(chapter) and highlight.book.is_listed):
        raise Forbidden(_("You can share only from a listed book’s chapter that you may read."))
    if letters_of(highlight.text) not in "".join(paragraph_letters(chapter.html)):
        raise Conflict(_("The book’s words have changed there. Highlight them again."))
    if len(highlight.text) > MAX_SHARED_TEXT:
        raise Invalid(_("A shared passage has at most %d characters.") % MAX_SHARED_TEXT)
    earlier = list(member.shared_passages.filter(book=highlight.book))
    if same := next((each for each in earlier if each.text == highlight.text), None):
        same.is_withdrawn, same.chapter = False, chapter
        same.save(update_fields=["is_withdrawn", "chapter"])
        return same
    words = access.listed_chapters().aggregate(all=Sum("words"))["all"]
    room = max(words * LETTERS_PER_WORD * MAX_SHARED_SHARE, MAX_SHARED_TEXT)
    used = sum(len(each.text) for each in earlier) + len(highlight.text)
    if len(earlier) >= MAX_SHARED_FROM_A_BOOK or used > room:
        raise Conflict(_("You have shared as much of this book as one reader may."))
    where = anchor_at(chapter, highlight.paragraph)
    return member.shared_passages.create(**where, text=highlight.text)


@atomic_write
def withdraw_passage(member: Member, key: str) -> None:
    member.shared_passages.filter(key=key).update(is_withdrawn=True)
