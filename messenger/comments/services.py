"""Posting and deleting comments."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import require_confirmed
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.redis.rate_limit import Rate, count_call
from messenger.clubs.queries import find_participant, get_club
from messenger.clubs.services import lock_club
from messenger.comments.models import Comment
from messenger.comments.queries import comment_for
from messenger.conversations.models import Conversation, Message
from messenger.conversations.services import (
    Draft,
    check_draft,
    erase_messages,
    write_without_delivery,
)
from messenger.pubsub import publish_to_club, publish_to_members
from shop.chapters.models import Chapter
from shop.reader.anchors import anchor_at
from shop.reader.models import END, Place
from shop.reader.queries import Access
from shop.reader.search import Quote, quotes_in
from shop.reader.services import extend_reach

MAX_LENGTH = 2000
RATE = Rate.parse("120/hour")
# Those who are told at once of a comment for everyone. Others find it as they read on.
LATEST_READERS, READING_WITHIN = 500, timedelta(days=1)


def post_comment(
    member: Member,
    access: Access,
    chapter: Chapter,
    paragraph: int | None,
    draft: Draft,
    club: int | None = None,
) -> Comment:
    """Without a paragraph, it is about the whole chapter."""
    paragraph = END if paragraph is None else paragraph
    sent = Comment.objects.filter(message__sender=member, message__key_digest=draft.key_digest)
    earlier = sent.filter(chapter=chapter, paragraph=paragraph, club=club).first()
    if earlier and draft.is_retry_of(earlier.message):
        return earlier
    require_confirmed(member)
    if not access.manuscript.allows_comments:
        raise Forbidden(_("Comments on this book are closed."))
    reach = access.reach()
    is_read_on_paper = reach is not None and reach.point >= (chapter.position, paragraph)
    if not (chapter.is_published and (access.may_read(chapter) or is_read_on_paper)):
        raise Forbidden(_("Say first that you have read this chapter."))
    if len(draft.text) > MAX_LENGTH:
        raise Invalid(_("A comment holds at most %s characters.") % f"{MAX_LENGTH:,}")
    check_draft(member, draft)
    count_call(f"comments:{member.pk}", RATE)
    quotes = quotes_in(draft.text, access.manuscript)
    return _store(member, access, chapter, paragraph, draft, club, quotes)


@atomic_write
def _store(
    member: Member,
    access: Access,
    chapter: Chapter,
    paragraph: int,
    draft: Draft,
    club: int | None,
    quotes: list[Quote],
) -> Comment:
    where = anchor_at(chapter, paragraph)
    if club is not None:
        lock_club(found := get_club(club))
        if not find_participant(found, member):
            raise Forbidden(_("You are not in this club."))
    conversation, _is_new = Conversation.objects.select_for_update().get_or_create(
        identity=f"comments:{chapter.manuscript_id}:{club or 0}",
        defaults={
            "kind": Conversation.Kind.COMMENTS,
            "book_id": chapter.manuscript_id,
            "parent_id": club,
        },
    )
    message = write_without_delivery(conversation, member, draft)
    comment, _is_new = Comment.objects.get_or_create(
        message=message, defaults={**where, "club_id": club, "quotes": quotes}
    )
    if (comment.chapter_id, comment.paragraph) != (chapter.pk, paragraph):
        raise Conflict(_("That key was used for a different message. This one was not sent."))
    # So that they see the answers to a paragraph further down the screen than their place.
    if paragraph != END and (reach := access.reach()) and reach.chapter_id == chapter.pk:
        extend_reach(access, where)
    after_commit(_tell_readers, comment)
    return comment


@atomic_write
def delete_comment(member: Member, pk: int) -> None:
    """Their own, or any in a club that they moderate."""
    comment = Comment.objects.filter(pk=pk, message__sender=member).first()
    if comment is None and not (comment := comment_for(member, pk)).may_delete:
        raise Forbidden(_("You cannot delete this comment."))
    erase_messages(Message.objects.filter(pk=pk))
    after_commit(_tell_readers, comment)


def _tell_readers(comment: Comment) -> None:
    """The event names only the book. Each page then asks for what its reader may see."""
    data = {"book": comment.book.sku}
    if comment.club_id:
        publish_to_club(comment.club_id, "comment", data)
        return
    reading = Place.objects.filter(
        book=comment.book_id, read_at__gt=timezone.now() - READING_WITHIN
    )
    latest = reading.order_by("-read_at").values_list("member", flat=True)[:LATEST_READERS]
    publish_to_members(latest, "comment", data)
