"""The People page, profiles, and the buttons that follow and block.

The two pages also show shelves and suggestions, so this module imports from higher features.
"""

from collections.abc import Callable

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.auth import MemberRequest, signed_in
from accounts.models import Member
from accounts.queries import active_member
from accounts.sessions import public_page
from core.db import count_of
from core.http import redirect_back, showing_refusals
from social.graph import queries, services
from social.graph.edges import follows_between
from social.graph.models import Block, FollowRequest
from social.graph.popularity import most_followed
from social.recommendations.people import people_for, people_near
from social.shelves.queries import latest_books

RELATIONS = {"following": _("Following"), "followers": _("Followers"), "friends": _("Friends")}
KNOWN_FOLLOWERS_SHOWN = 3
BOOKS_SHOWN = 6
PER_PAGE = 30

Action = Callable[[Member, Member], None]


@public_page
def people(request: HttpRequest) -> HttpResponse:
    viewer = signed_in(request)
    context: dict[str, object] = {}
    if viewer is None:
        ids = most_followed()[:12]
        found = queries.members_visible_to(None).in_bulk(ids)
        context["popular"] = [found[pk] for pk in ids if pk in found]
    elif name := queries.clean_typed_name(request.GET.get("name", "")):
        # An unconfirmed member is found only by someone who knows their username.
        is_found = (queries.name_contains(name) & Q(is_confirmed=True)) | Q(username__iexact=name)
        named = queries.members_visible_to(viewer).filter(is_found).order_by("username")
        context.update(name=name, named=named[:24])
    else:
        context.update(
            suggestions=people_for(viewer, 9),
            closest=[
                person for person, _weight in queries.closest_members(viewer, "following", 12)
            ],
            blocked=queries.members_blocked_by(viewer),
            requests=queries.requests_received(viewer).count(),
            has_asked=queries.requests_sent(viewer).exists(),
        )
    return render(request, "social/graph/people.html", context)


@public_page
def profile(request: HttpRequest, username: str) -> HttpResponse:
    member, viewer = active_member(username), signed_in(request)
    context: dict[str, object] = {"member": member, "is_self": member == viewer}
    context["bio"] = queries.bio_for(viewer, member)
    if viewer and viewer != member:
        if queries.is_blocked(viewer, member):
            if not Block.objects.filter(blocker=viewer, blocked=member).exists():
                raise Http404
            return render(request, "social/graph/blocked.html", context)
        followers = set(follows_between(viewer.pk, member.pk).values_list("follower_id", flat=True))
        context.update(is_followed=viewer.pk in followers, follows_you=member.pk in followers)
        if member.is_private and viewer.pk not in followers:
            asked = FollowRequest.objects.filter(follower=viewer, followed=member)
            context["is_asked"] = asked.exists()
    if queries.can_see_follows(viewer, member):
        context.update(_people_around(request, member, viewer))
        context["books"] = latest_books(member, viewer, BOOKS_SHOWN)
    return render(request, "social/graph/profile.html", context)


def _people_around(
    request: HttpRequest, member: Member, viewer: Member | None
) -> dict[str, object]:
    lists = {relation: queries.related_members(member, relation, viewer) for relation in RELATIONS}
    shown = request.GET.get("show", "")
    shown = shown if shown in lists else "following"
    sizes = Member.objects.values_list(*map(count_of, lists.values())).get(pk=member.pk)
    counts = dict(zip(lists, sizes, strict=True))
    pages = Paginator(lists[shown], PER_PAGE)
    pages.count = counts[shown]
    context: dict[str, object] = {
        "tabs": [(relation, title, counts[relation]) for relation, title in RELATIONS.items()],
        "shown": shown,
        "page": pages.get_page(request.GET.get("page")),
        "similar": people_near(member, viewer, 6),
    }
    if viewer and viewer != member and counts["followers"]:
        known = lists["followers"].filter(follows_received__follower=viewer)
        named = list(known[:KNOWN_FOLLOWERS_SHOWN])
        more = known.count() - len(named) if len(named) == KNOWN_FOLLOWERS_SHOWN else 0
        context.update(known=named, more_known=more)
    return context


@login_required
def follow_requests(request: MemberRequest) -> HttpResponse:
    is_sent = request.GET.get("show") == "sent"
    people = (queries.requests_sent if is_sent else queries.requests_received)(request.user)
    page = Paginator(people, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "social/graph/follow_requests.html", {"page": page, "is_sent": is_sent})


@login_required
def act_on_member(
    request: MemberRequest, username: str, action: Action, done: StrOrPromise = ""
) -> HttpResponse:
    """`done` is shown after a button in a list, since the person then vanishes from the list."""
    member = active_member(username)
    if request.method != "POST":  # Sent here by the sign-in page.
        return redirect(member)
    with showing_refusals(request):
        action(request.user, member)
        if done and "next" in request.POST:
            is_follow = action is services.follow_member
            if is_follow and not queries.can_see_follows(request.user, member):
                done = _("You have asked to follow %(name)s.")
            messages.success(request, done % {"name": member})
    return redirect_back(request, member.get_absolute_url())
