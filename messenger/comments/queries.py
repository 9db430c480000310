"""What one reader may see of a book's comments. Every route that shows one asks here."""

from collections.abc import Iterable
from functools import cached_property

from django.db.models import Count, Q, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from messenger.comments.models import Comment
from messenger.conversations.models import Conversation, Message, Participant
from shop.chapters.models import Chapter
from shop.reader.models import Reach
from shop.reader.queries import Access, access_to
from social.graph.queries import blocked_either_way

IN_READING_ORDER = "chapter__position", "paragraph", "pk"


class BookComments:
    def __init__(self, access: Access) -> None:
        self.access, self.member = access, access.member

    @cached_property
    def reach(self) -> Reach | None:
        return self.access.reach()

    @cached_property
    def clubs(self) -> dict[int, Participant]:
        """The reader's, by the club's id."""
        if self.member is None:
            return {}
        own = self.member.participations.filter(conversation__kind=Conversation.Kind.CLUB)
        return {each.conversation_id: each for each in own.order_by("pk")}

    def addressed(self) -> QuerySet[Comment]:
        """Those that are for this reader, including the ones ahead, of which they get a count."""
        whole = [pk for pk, own in self.clubs.items() if own.first_seq == 1]
        audience = Q(club=None) | Q(club__in=whole)
        for pk in self.clubs.keys() - whole:  # It was private before they came, as were these.
            opening = Message.objects.filter(conversation=pk, seq=self.clubs[pk].first_seq)
            audience |= Q(club=pk, message__sent_at__gte=Subquery(opening.values("sent_at")))
        return Comment.objects.filter(
            audience,
            Q(message__sender=None) | Q(message__sender__is_active=True),
            book=self.access.manuscript.pk,
            chapter__publish_at__lte=timezone.now(),
            message__deleted_at=None,
        ).exclude(message__sender__in=blocked_either_way(self.member) if self.member else [])

    @cached_property
    def is_reached(self) -> Q:
        """Their own count as reached."""
        position, paragraph = self.reach.point if self.reach else (0, 0)
        own = Q(message__sender=self.member) if self.member else Q()
        return (
            own
            | Q(chapter__position__lt=position)
            | Q(chapter__position=position, paragraph__lte=paragraph)
        )

    def visible(self) -> QuerySet[Comment]:
        return self.addressed().filter(self.is_reached).order_by(*IN_READING_ORDER)

    def ahead(self) -> QuerySet[Comment]:
        return self.addressed().exclude(self.is_reached)

    def margin(self, chapter: Chapter) -> tuple[dict[int, int], int]:
        """How many they can see at each paragraph, and how many more lie ahead in the chapter."""
        by_paragraph = self.addressed().filter(chapter=chapter).values_list("paragraph")
        rows = by_paragraph.annotate(all=Count("pk"), seen=Count("pk", filter=self.is_reached))
        return {p: seen for p, _all, seen in rows if seen}, sum(n - seen for _p, n, seen in rows)

    def load(self, comments: QuerySet[Comment]) -> list[Comment]:
        """Some of `visible`, with their text as this reader may see it."""
        unused = "passage", "chapter__html", "chapter__markdown", "message__search_text"
        joined = comments.select_related("chapter", "message__sender", "club__conversation")
        found = list(joined.defer(*unused))
        has_quotes = any(each.quotes for each in found)
        readable = (
            set(self.access.readable_chapters().values_list("pk", flat=True))
            if has_quotes
            else set()
        )
        for each in found:
            is_own = self.member is not None and each.message.sender_id == self.member.pk
            each.text = _without_quotes(each.message.text, [] if is_own else each.quotes, readable)
            own = self.clubs.get(each.club_id or 0)
            each.may_delete = is_own or bool(own and own.role == Participant.Role.MODERATOR)
        return found


def _without_quotes(text: str, quotes: Iterable[list[int]], readable: set[int]) -> str:
    parts, done = [], 0
    for start, end, chapter in sorted(quotes):
        if chapter not in readable:
            if start >= done:
                parts += [text[done:start], _("[a passage from the e-book]")]
            # A spoiler's mark inside it must still open or close the spoiler.
            parts.append("||" * text[max(start, done) : end].count("||"))
            done = max(done, end)
    return "".join([*parts, text[done:]])


def comment_for(member: Member, pk: int) -> Comment:
    """Raises 404 unless they can see it."""
    book = get_object_or_404(Comment.objects.select_related("book"), pk=pk).book
    comments = BookComments(access_to(book.sku, member))
    for comment in comments.load(comments.visible().filter(pk=pk)):
        return comment
    raise Http404(_("There is no such comment."))
