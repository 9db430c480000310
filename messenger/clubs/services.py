"""Every write to a club: starting, editing, joining, moderating, leaving and closing.

Each write first takes the lock on the club's conversation, as a post does, and then members'
locks. So a join cannot undo a ban that races it, and no post is stored after its author's removal.
"""

from collections.abc import Collection

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import services as accounts_services
from accounts.models import Member
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.forms import name_within
from core.redis.rate_limit import Rate, count_call
from core.text import encodable, fold, tidy_lines
from messenger.clubs import queries
from messenger.clubs.models import Club, NonMember
from messenger.conversations.models import Conversation, Participant
from messenger.conversations.permissions import may_write
from messenger.conversations.services import (
    add_participant,
    count_message,
    lock_conversation,
    post_event,
    remove_participants,
)
from messenger.conversations.unread import recount_unread
from messenger.notices.services import name_in_notice, send_notice
from messenger.pubsub import publish_left
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from social.graph.queries import blocked_either_way, is_blocked

MAX_STARTED = 10
MAX_JOINED = 200
MAX_MODERATORS = 20
MAX_NAME = 100
MAX_DESCRIPTION = 2000
MAX_CLOSING_NOTICES = 100
INVITATION_RATE = Rate.parse("50/day")
REQUEST_RATE = Rate.parse("50/day")


# Starting and editing


@atomic_write
def start_club(
    member: Member, *, name: str, description: str = "", is_private: bool = False, book: str = ""
) -> Club:
    """`book` is a SKU. Starting the same club again returns the first one."""
    accounts_services.require_confirmed(member)
    accounts_services.lock_members(member)
    name, description, chosen = _clean_name(name), _clean_description(description), _book(book)
    own = member.started_clubs.select_related("conversation")
    if earlier := next((club for club in own if club.name == name), None):
        settings = earlier.description, earlier.is_private, earlier.book
        is_repeat = settings == (description, is_private, chosen)
        if is_repeat and queries.find_participant(earlier, member):
            return earlier
        raise Conflict(_("You have already started a club of that name."))
    if len(own) >= MAX_STARTED:
        raise Conflict(_("A member can start at most %(limit)d clubs.") % {"limit": MAX_STARTED})
    club = Club(started_by=member, description=description, is_private=is_private, book=chosen)
    club.conversation = Conversation.objects.create(kind=Conversation.Kind.CLUB, title=name)
    _save(club)
    _add_member(club, member, Participant.Role.MODERATOR)
    return club


def edit_club(
    club: Club,
    by: Member,
    *,
    name: str | None = None,
    description: str | None = None,
    is_private: bool | None = None,
    book: str | None = None,
) -> None:
    """None leaves a field as it is. An empty `book` means that the club is between books."""

    @atomic_write
    def write() -> None:
        lock_as_moderator(club, by)
        if name is not None:
            club.conversation.title = _clean_name(name)
            club.conversation.save(update_fields=["title"])
        if description is not None:
            club.description = _clean_description(description)
        if is_private is not None and is_private != club.is_private:
            _set_private(club, by, is_private)
        if book is not None and (chosen := _book(book)) != club.book:
            club.book = chosen
            if chosen:
                text = _("chose “%(book)s” to read next") % {"book": chosen}
                post_event(club.conversation, by, text)
        _save(club)

    accounts_services.require_confirmed(by)
    count_message(by)
    write()


@atomic_write
def clear_club_text(club: Club) -> None:
    """Removes a reported name and description. The caller has checked permission."""
    lock_club(club)
    club.conversation.title = _("Book club %(number)s") % {"number": club.pk}
    club.conversation.save(update_fields=["title"])
    club.description = ""
    _save(club)


def _set_private(club: Club, by: Member, is_private: bool) -> None:
    club.is_private = is_private
    if is_private:
        club.conversation.messages.filter(seq__gte=club.history_from).update(was_public=True)
        post_event(club.conversation, by, _("made the club private"))
    else:
        club.history_from = club.conversation.last_seq + 1
        post_event(club.conversation, by, _("opened the club: anyone can read it from here on"))


def _save(club: Club) -> None:
    club.search_text = fold(f"{club.name} {club.description} {club.book or ''}")
    club.save()


def _clean_name(typed: str) -> str:
    name = name_within(MAX_NAME, typed)
    if not any(letter.isprintable() for letter in fold(name)):
        raise Invalid(_("Give the club a name."))
    return name


def _clean_description(typed: str) -> str:
    text = tidy_lines(encodable(typed))
    if len(text) > MAX_DESCRIPTION:
        raise Invalid(
            _("A description holds at most %(limit)d characters.") % {"limit": MAX_DESCRIPTION}
        )
    return text


def _book(sku: str) -> Book | None:
    book = books_by_sku(Book.objects.listed(), [sku]).get(sku) if sku else None
    if sku and book is None:
        raise Invalid(_("The shop has no such book."))
    return book


# Joining


def join_club(club: Club, member: Member) -> Participant | None:
    """Joins the club. If it is private and has not invited them, asks to join and returns None."""
    if club.is_private and not queries.find_non_member(club, member):
        count_call(f"club-requests:{member.pk}", REQUEST_RATE)
    return _join_club(club, member)


@atomic_write
def _join_club(club: Club, member: Member) -> Participant | None:
    lock_club(club)
    if participant := queries.find_participant(club, member):
        return participant
    moderators = [moderator.member for moderator in queries.club_moderators(club)]
    accounts_services.lock_members(member, *moderators)
    status = queries.find_non_member(club, member)
    if status and status.kind == NonMember.Kind.BANNED:
        raise Forbidden(_("You cannot join this club."))
    blocked = blocked_either_way(member)
    if status and status.inviter_id and status.inviter_id not in blocked:
        return _add_member(club, member)
    if club.is_private:
        if not moderators:
            raise Conflict(_("Nobody runs this club at present, so nobody could let you in."))
        # Refusing because of a block would reveal who is in the club, so the request just waits.
        _ask_to_join(club, member, [one for one in moderators if one.pk not in blocked])
        return None
    if moderators and moderators[0].pk in blocked:
        raise Forbidden(_("You cannot join this club."))
    participant = _add_member(club, member)
    if not moderators:
        _ensure_moderator(club)
        participant.refresh_from_db()
    return participant


def _ask_to_join(club: Club, member: Member, moderators: list[Member]) -> None:
    _set_non_member(club, member, NonMember.Kind.ASKED)
    who = member if member.is_confirmed else name_in_notice(member)
    text = _("%(member)s asks to join “%(club)s”.") % {"member": who, "club": club}
    key = f"asked {member.pk} {timezone.localdate():%Y-%m}"
    url = reverse("messenger:club_people", args=[club.pk, "asked"])
    for moderator in moderators:
        _notify(club, moderator, key, text, url, about=member)


def invite_to_club(club: Club, by: Member, member: Member) -> None:
    """Inviting someone who has asked to join lets them in."""
    accounts_services.require_confirmed(by)
    count_call(f"club-invitations:{by.pk}", INVITATION_RATE)
    _invite_to_club(club, by, member)


@atomic_write
def _invite_to_club(club: Club, by: Member, member: Member) -> None:
    lock_as_moderator(club, by)
    accounts_services.lock_members(by, member)
    status = queries.find_non_member(club, member)
    kind, who = status and status.kind, {"member": member}
    if queries.find_participant(club, member):
        raise Conflict(_("%(member)s is already in the club.") % who)
    if kind == NonMember.Kind.BANNED:
        raise Conflict(_("%(member)s is banned. Lift the ban first.") % who)
    if kind == NonMember.Kind.ASKED:
        accept_request(club, by, member)
    elif kind == NonMember.Kind.DECLINED or not may_write(by, member):
        raise Forbidden(_("You cannot invite %(member)s.") % who)
    else:
        _set_non_member(club, member, NonMember.Kind.INVITED, inviter=by)
        text = _("%(member)s invited you to the club “%(club)s”.") % {"member": by, "club": club}
        _notify(club, member, f"invited {timezone.localdate():%Y-%m}", text, about=by)


@atomic_write
def accept_request(club: Club, by: Member, member: Member) -> None:
    lock_as_moderator(club, by)
    accounts_services.lock_members(by, member)
    if queries.find_participant(club, member):
        return
    asked = club.non_members.filter(member=member, kind=NonMember.Kind.ASKED)
    if not asked.exists() or is_blocked(by, member):
        raise Conflict(_("%(member)s has no request waiting.") % {"member": member})
    participant = _add_member(club, member)
    text = _("You are now a member of “%(club)s”.") % {"club": club}
    _notify(club, member, f"accepted {participant.pk}", text, club.conversation.get_absolute_url())


@atomic_write
def cancel_pending(club: Club, by: Member, member: Member) -> None:
    """A moderator turns down a request or takes back an invitation. The member is not told."""
    lock_as_moderator(club, by)
    pending = [NonMember.Kind.ASKED, NonMember.Kind.INVITED]
    club.non_members.filter(member=member, kind__in=pending).delete()


@atomic_write
def withdraw_or_decline(club: Club, member: Member) -> None:
    """A member withdraws their request, or declines an invitation, which cannot then be resent."""
    lock_club(club)
    own = club.non_members.filter(member=member)
    own.filter(kind=NonMember.Kind.ASKED).delete()
    own.filter(kind=NonMember.Kind.INVITED).update(kind=NonMember.Kind.DECLINED, inviter=None)


# Moderating


@atomic_write
def appoint_moderator(club: Club, by: Member, member: Member) -> None:
    lock_as_moderator(club, by)
    accounts_services.lock_members(by, member)
    if is_blocked(by, member):
        raise Forbidden(_("You cannot appoint %(member)s.") % {"member": member})
    make_moderator(club, member)


@atomic_write
def make_moderator(club: Club, member: Member) -> None:
    """The caller has checked permission. It adds nobody, so staff cannot let themselves in."""
    lock_club(club)
    if (participant := queries.find_participant(club, member)) is None:
        raise Conflict(_("%(member)s is not in the club.") % {"member": member})
    if participant.role != Participant.Role.MODERATOR:
        check_moderator_limit(club)
        _promote(club, participant)


def check_moderator_limit(club: Club) -> None:
    if queries.club_moderators(club).count() >= MAX_MODERATORS:
        raise Conflict(_("A club has at most %(limit)d moderators.") % {"limit": MAX_MODERATORS})


@atomic_write
def dismiss_moderator(club: Club, by: Member, member: Member) -> None:
    """Any moderator may step down. Only the host may dismiss another, so none can take over."""
    lock_as_moderator(club, by)
    if by not in (member, queries.club_host(club)):
        raise Forbidden(_("Only the club's host may dismiss a moderator."))
    if not queries.club_moderators(club).exclude(member=member).exists():
        raise Conflict(_("Appoint another moderator before you step down."))
    participant = queries.find_participant(club, member)
    if participant and participant.role == Participant.Role.MODERATOR:
        _set_role(participant, Participant.Role.MEMBER)
        club.non_members.filter(kind=NonMember.Kind.INVITED, inviter=member).delete()
        if by != member:
            text = _("You are no longer a moderator of “%(club)s”.") % {"club": club}
            _notify(club, member, f"dismissed {timezone.localdate()}", text)


@atomic_write
def remove_from_club(club: Club, by: Member, member: Member) -> None:
    """Their posts stay, and they may join again."""
    lock_as_moderator(club, by)
    if participant := queries.find_participant(club, member):
        if participant.role == Participant.Role.MODERATOR:
            raise Forbidden(_("A moderator must step down or be dismissed first."))
        _remove_members(club, member)
        text = _("A moderator removed you from “%(club)s”.") % {"club": club}
        _notify(club, member, f"removed {participant.pk}", text)


@atomic_write
def ban_from_club(club: Club, by: Member, member: Member) -> None:
    remove_from_club(club, by, member)
    _set_non_member(club, member, NonMember.Kind.BANNED)


@atomic_write
def lift_ban(club: Club, by: Member, member: Member) -> None:
    lock_as_moderator(club, by)
    club.non_members.filter(member=member, kind=NonMember.Kind.BANNED).delete()


# Leaving and closing


@atomic_write
def leave_club(club: Club, member: Member) -> None:
    lock_club(club)
    if queries.find_participant(club, member):
        _remove_members(club, member)
        _ensure_moderator(club)


@atomic_write
def leave_all_clubs(ids: Collection[int]) -> None:
    """For members who are about to be deleted. Call it before locking them."""
    theirs = Participant.objects.filter(member__in=ids).values("conversation")
    for club in Club.objects.filter(conversation__in=theirs).order_by("pk"):
        lock_club(club)
        leavers = queries.club_members(club).filter(member__in=ids)
        _remove_members(club, *(participant.member for participant in leavers))
        _ensure_moderator(club)


def replace_deactivated_moderators() -> None:
    """Appoints a moderator in every club that has an active member but no active moderator."""
    active = Participant.objects.filter(conversation=OuterRef("pk"), member__is_active=True)
    has_moderator = Exists(active.filter(role=Participant.Role.MODERATOR))
    for club in Club.objects.filter(~has_moderator, Exists(active)):
        _replace_moderators(club)


@atomic_write
def _replace_moderators(club: Club) -> None:
    lock_club(club)
    club.non_members.filter(kind=NonMember.Kind.INVITED, inviter__is_active=False).delete()
    _ensure_moderator(club)


def _ensure_moderator(club: Club) -> None:
    """Promotes a member if the club has no moderator, or deletes the club if it is empty."""
    if not club.size:
        delete_club(club)
    elif not queries.club_moderators(club).exists():
        preference = "-member__is_active", "-member__is_confirmed", "pk"
        _promote(club, queries.club_members(club).order_by(*preference)[0])


@atomic_write
def close_club(club: Club, by: Member) -> None:
    lock_club(club)
    if by != queries.club_host(club):
        raise Forbidden(_("Only the club's host may close it."))
    delete_club(club, by)


@atomic_write
def delete_club(club: Club, by: Member | None = None) -> None:
    """Deletes the club and its posts. The caller has checked permission."""
    lock_club(club)
    everyone = queries.club_members(club)
    # One request cannot write thousands of notices, so only the most involved members get one.
    involved = everyone.order_by("-role", "-has_written", "-read_seq")[:MAX_CLOSING_NOTICES]
    recipients = [participant.member for participant in involved if participant.member != by]
    accounts_services.lock_members(*recipients)
    text = _("The club “%(club)s” has closed.") % {"club": club}
    for member in recipients:
        _notify(club, member, "closed", text, reverse("messenger:clubs"))
    after_commit(publish_left, list(everyone.values_list("member", "conversation")))
    Conversation.objects.filter(pk=club.pk).delete()


# Steps that the writes above share


def lock_club(club: Club) -> None:
    """Takes the lock on the club's conversation, and reloads both rows."""
    conversation = club.conversation
    lock_conversation(conversation)
    club.refresh_from_db()
    club.conversation = conversation


def lock_as_moderator(club: Club, member: Member) -> None:
    lock_club(club)
    if not queries.club_moderators(club).filter(member=member).exists():
        raise Forbidden(_("Only the club's moderators may do that."))


def _add_member(club: Club, member: Member, role: str = Participant.Role.MEMBER) -> Participant:
    """The caller holds the member's lock too, which makes the limit exact."""
    joined = member.participations.filter(conversation__kind=Conversation.Kind.CLUB)
    if joined.count() >= MAX_JOINED:
        raise Conflict(_("A member can be in at most %(limit)d clubs.") % {"limit": MAX_JOINED})
    participant = add_participant(club.conversation, member, role=role, history=True)
    if club.history_from > participant.first_seq:
        participant.first_seq = club.history_from
        participant.save(update_fields=["first_seq"])
    club.non_members.filter(member=member).delete()
    _update_size(club)
    return participant


def _remove_members(club: Club, *leavers: Member) -> None:
    remove_participants(club.conversation, *leavers)
    club.non_members.filter(kind=NonMember.Kind.INVITED, inviter__in=leavers).delete()
    _update_size(club)


def _update_size(club: Club) -> None:
    club.size = queries.club_members(club).count()
    club.save(update_fields=["size"])


def _set_non_member(club: Club, member: Member, kind: str, inviter: Member | None = None) -> None:
    club.non_members.update_or_create(member=member, defaults={"kind": kind, "inviter": inviter})


def _promote(club: Club, participant: Participant) -> None:
    _set_role(participant, Participant.Role.MODERATOR)
    text = _("You are now a moderator of “%(club)s”.") % {"club": club}
    _notify(club, participant.member, f"appointed {timezone.localdate()}", text)


def _set_role(participant: Participant, role: str) -> None:
    participant.role = role
    participant.save(update_fields=["role"])
    # A moderator sees some posts that a block hides from an ordinary member.
    recount_unread(Participant.objects.filter(pk=participant.pk))


def _notify(
    club: Club, member: Member, key: str, text: str, url: str = "", about: Member | None = None
) -> None:
    """Keys include the day or the month, so that doing and undoing something cannot spam anyone."""
    url = url or club.get_absolute_url()
    send_notice(member, kind="club", key=f"{club.pk} {key}", text=text, url=url, about=about)
