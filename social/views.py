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
from core.http import redirect_back, showing_refusals
from social import circles, edges, graph, naming, suggestions
from social.models import Block, FollowRequest
from social.shelves.browsing import latest_books

CIRCLE_TITLES = {"following": _("Following"), "followers": _("Followers"), "friends": _("Friends")}
KNOWN_FOLLOWERS_SHOWN = 3
BOOKS_SHOWN = 6

Action = Callable[[Member, Member], None]
OUTCOMES: dict[Action, StrOrPromise] = {
    graph.follow: _("You now follow %(name)s."),
    graph.approve: _("%(name)s now follows you."),
    graph.remove_follower: _("%(name)s no longer follows you."),
    suggestions.dismiss: _("We will not suggest %(name)s again."),
}


@public_page
def people(request: HttpRequest) -> HttpResponse:
    viewer = signed_in(request)
    context: dict[str, object] = {}
    if viewer is None:
        ids = suggestions.most_followed()[:12]
        found = circles.visible_to(None).in_bulk(ids)
        context["popular"] = [found[pk] for pk in ids if pk in found]
    elif name := naming.typed_name(request.GET.get("name", "")):
        # An unconfirmed member is found only by someone who knows their username.
        is_found = (naming.name_holds(name) & Q(is_confirmed=True)) | Q(username__iexact=name)
        named = circles.visible_to(viewer).filter(is_found).order_by("username")
        context.update(name=name, named=named[:24])
    else:
        context.update(
            suggestions=suggestions.people_for(viewer, 9),
            closest=[person for person, _weight in circles.closest(viewer, "following", 12)],
            blocked=circles.blocked_by(viewer),
            requests=circles.asking_to_follow(viewer).count(),
            has_asked=circles.asked_by(viewer).exists(),
        )
    return render(request, "social/people.html", context)


@public_page
def profile(request: HttpRequest, username: str) -> HttpResponse:
    member, viewer = active_member(username), signed_in(request)
    context: dict[str, object] = {"member": member, "is_self": member == viewer}
    context["bio"] = circles.bio_for(viewer, member)
    if viewer and viewer != member:
        if graph.is_blocked(viewer, member):
            if not Block.objects.filter(blocker=viewer, blocked=member).exists():
                raise Http404
            return render(request, "social/blocked.html", context)
        followers = set(edges.between(viewer.pk, member.pk).values_list("follower_id", flat=True))
        context.update(is_followed=viewer.pk in followers, follows_you=member.pk in followers)
        if member.is_private and viewer.pk not in followers:
            asked = FollowRequest.objects.filter(follower=viewer, followed=member)
            context["is_asked"] = asked.exists()
    if circles.is_open_to(viewer, member):
        context.update(_people_around(request, member, viewer))
        context["books"] = latest_books(member, viewer, BOOKS_SHOWN)
    return render(request, "social/profile.html", context)


def _people_around(
    request: HttpRequest, member: Member, viewer: Member | None
) -> dict[str, object]:
    lists = {circle: circles.newest(member, circle, viewer) for circle in CIRCLE_TITLES}
    shown = request.GET.get("show", "")
    shown = shown if shown in lists else "following"
    counts, pages = circles.sizes(member, lists), Paginator(lists[shown], 30)
    pages.count = counts[shown]
    context: dict[str, object] = {
        "tabs": [(circle, title, counts[circle]) for circle, title in CIRCLE_TITLES.items()],
        "shown": shown,
        "page": pages.get_page(request.GET.get("page")),
        "similar": suggestions.around(member, viewer, 6),
    }
    if viewer and viewer != member and counts["followers"]:
        known = circles.known_followers(member, viewer)
        named = list(known[:KNOWN_FOLLOWERS_SHOWN])
        more = known.count() - len(named) if len(named) == KNOWN_FOLLOWERS_SHOWN else 0
        context.update(known=named, more_known=more)
    return context


@login_required
def follow_requests(request: MemberRequest) -> HttpResponse:
    is_sent = request.GET.get("show") == "sent"
    people = (circles.asked_by if is_sent else circles.asking_to_follow)(request.user)
    page = Paginator(people, 30).get_page(request.GET.get("page"))
    return render(request, "social/follow_requests.html", {"page": page, "is_sent": is_sent})


@login_required
def act(request: MemberRequest, username: str, action: Action) -> HttpResponse:
    member = active_member(username)
    if request.method != "POST":  # Sent here by the sign-in page.
        return redirect(member)
    with showing_refusals(request):
        action(request.user, member)
        if "next" in request.POST and (outcome := _outcome(action, request.user, member)):
            messages.success(request, outcome % {"name": member})
    return redirect_back(request, member.get_absolute_url())


def _outcome(action: Action, viewer: Member, member: Member) -> StrOrPromise | None:
    """For a button in a list, from which the person is about to vanish."""
    if action is graph.follow and not circles.is_open_to(viewer, member):
        return _("You have asked to follow %(name)s.")
    return OUTCOMES.get(action)
