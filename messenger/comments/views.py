"""The page of a book's comments, which the reader's script also shows in a drawer."""

import secrets
from typing import cast

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import Json, MemberRequest, json_view, signed_in
from accounts.models import Member
from accounts.sessions import public_page
from core.errors import Refusal
from core.http import number_from, redirect_back, refused_with, showing_refusals
from messenger.clubs.models import Club
from messenger.comments import services
from messenger.comments.models import Comment
from messenger.comments.queries import BookComments
from messenger.conversations.forms import draft_from
from shop.chapters.models import Chapter
from shop.chapters.paragraphs import paragraph_texts
from shop.reader.anchors import require_version
from shop.reader.models import END
from shop.reader.queries import Access, access_to
from shop.reader.services import set_reach
from shop.reader.views import frame_context

PAGE_SIZE = 50


@never_cache
@public_page
def comments_page(request: HttpRequest, sku: str) -> HttpResponse:
    """The whole book's, or with `chapter` those on it as a whole, or on its `paragraph`."""
    member, refusal = signed_in(request), None
    access = access_to(sku, member)
    number, paragraph, club = (
        number_from(request.GET, n) for n in ("chapter", "paragraph", "club")
    )
    chapter = access.chapter(number) if number else None
    if request.method == "POST" and member and chapter:
        try:
            _post(request, member, access, chapter, paragraph)
            return redirect(request.get_full_path())
        except Refusal as problem:
            refusal = problem
    comments = BookComments(access)
    only: dict[str, object] = {"club": club} if club else {}
    only |= {"chapter": chapter, "paragraph": paragraph or END} if chapter else {}
    visible = comments.visible().filter(**only)
    pages = Paginator(visible, PAGE_SIZE)
    page = pages.get_page(request.GET.get("page", pages.num_pages))
    clubs = Club.objects.filter(pk__in=comments.clubs, book=access.manuscript.pk)
    context = frame_context(request, access) | {
        "about": chapter,
        "paragraph": paragraph,
        "opening": _opening(access, chapter, paragraph),
        "page": page,
        "comments": comments.load(cast("QuerySet[Comment]", page.object_list)),
        "ahead": comments.ahead().filter(**only).count(),
        "reach": comments.reach,
        "chapters": [] if chapter else access.listed_chapters().without_text(),
        "clubs": clubs.select_related("conversation"),
        "club": number_from(request.POST, "club") if request.POST else club,
        "refusal": refusal,
        "typed": request.POST.get("text", ""),
        "key": request.POST.get("key") or secrets.token_urlsafe(16),
        "max_length": services.MAX_LENGTH,
    }
    return refused_with(refusal, render(request, "messenger/comments/page.html", context))


def _post(
    request: HttpRequest, member: Member, access: Access, chapter: Chapter, paragraph: int | None
) -> None:
    require_version(chapter, request.POST.get("v"))
    club = number_from(request.POST, "club")
    draft = draft_from(request.POST, f"comment {chapter.pk} {paragraph} {club}")
    services.post_comment(member, access, chapter, paragraph, draft, club)


def _opening(access: Access, chapter: Chapter | None, paragraph: int | None) -> str:
    if not (chapter and paragraph and access.may_read(chapter)):
        return ""
    return "".join(paragraph_texts(chapter.html)[paragraph - 1 : paragraph])


@json_view
def margin(request: MemberRequest, sku: str, number: int) -> Json:
    """A POST adds or deletes a comment. Either way, the answer counts the chapter's."""
    access = access_to(sku, request.user)
    chapter = access.chapter(number, with_text=False)
    require_version(chapter, request.GET.get("v"))
    if pk := number_from(request.POST, "delete"):
        services.delete_comment(request.user, pk)
    elif request.method == "POST":
        _post(request, request.user, access, chapter, number_from(request.POST, "paragraph"))
    counts, ahead = BookComments(access).margin(chapter)
    return {"on_chapter": counts.pop(END, 0), "by_paragraph": counts, "ahead": ahead}


@login_required
@require_POST
def say_chapter(request: MemberRequest, sku: str) -> HttpResponse:
    access, number = access_to(sku, request.user), number_from(request.POST, "chapter")
    with showing_refusals(request):
        set_reach(access, access.chapter(number) if number else None)
    return redirect_back(request, reverse("messenger:comments", args=[sku]))


@login_required
@require_POST
def delete_comment(request: MemberRequest, pk: int) -> HttpResponse:
    with showing_refusals(request):
        services.delete_comment(request.user, pk)
    return redirect_back(request, reverse("shop:library"))
