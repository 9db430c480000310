"""The reader's pages and pictures, the forms that they post, and the member's library."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    JsonResponse,
)
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import get_conditional_response
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.errors import Refusal
from core.http import number_from, redirect_back, refused_with, showing_refusals
from core.text import digest
from shop.chapters.models import Chapter
from shop.chapters.paragraphs import NUMBER_ATTRIBUTE, opens_with_heading
from shop.reader import queries, services
from shop.reader.forms import PlaceForm
from shop.reader.queries import Access, Navigation, access_to
from shop.reader.search import search_book
from shop.reader.signals import chapter_opened

LIBRARY_PAGE_SIZE = 30
SEARCH_PAGE_SIZE = 30
# An SVG opened by itself would be a page of this site. This policy stops it from running anything.
PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
APPEARANCE_COOKIE = "reader"  # static/js/reader/appearance.js writes it too.
THEMES = {"auto": _("Auto"), "light": _("Light"), "sepia": _("Sepia"), "dark": _("Dark")}
SIZES = ("1", "2", "3", "4", "5", "6", "7")

# No shared cache stores the response, and a browser asks each time, so a refund takes effect.
per_visitor = cache_control(private=True, no_cache=True)


class Appearance(NamedTuple):
    """Theme and type size. They are in a cookie, so that the server renders a page with them."""

    theme: str
    size: str

    @classmethod
    def checked(cls, theme: str, size: str) -> "Appearance":
        return cls(theme if theme in THEMES else "auto", size if size in SIZES else "3")


@require_safe
@per_visitor
@public_page
def resume(request: HttpRequest, sku: str) -> HttpResponse:
    """Redirects to the `chapter` that a guest's browser names, a member's place, or the start."""
    access = access_to(sku, signed_in(request))
    listed = access.listed_chapters().without_text()
    remembered = request.GET.get("chapter", "")
    if re.fullmatch("[0-9]{1,9}", remembered) and (
        chapter := listed.filter(number=int(remembered)).first()
    ):
        return redirect(f"{chapter.get_absolute_url()}#place")
    if (place := access.place()) and (position := queries.resume_position(access, place)):
        # With `#place`, the script would ask again for the chapter that is gone.
        return redirect(position.chapter.get_absolute_url() + ("" if remembered else "#place"))
    if chapter := listed.first():
        return redirect(chapter.get_absolute_url() + ("" if remembered else "#resume"))
    return redirect("shop:contents", sku)


@require_safe
@per_visitor
@public_page
def chapter_page(request: HttpRequest, sku: str, number: int) -> HttpResponse:
    access = access_to(sku, signed_in(request))
    chapter = access.chapter(number)
    navigation = queries.navigation_of(chapter)
    context = frame_context(request, access)
    context.update(chapter=chapter, navigation=navigation)
    if not access.may_read(chapter):
        context["unpaid_order"] = access.unpaid_order()
        return render(request, "shop/reader/locked.html", context, status=403)
    is_prefetch = "prefetch" in request.headers.get("Sec-Purpose", "")
    is_reading = request.method == "GET" and not is_prefetch
    if is_reading and chapter.is_published:
        chapter_opened.send(Chapter, request=request, book=access.manuscript.book)
    context |= _text_at_place(
        access, chapter, navigation, is_reading, is_glance="at" in request.GET
    )
    if paragraph := number_from(request.GET, "at"):
        context["text"] = _with_target(context["text"], paragraph, "at")
    following = navigation.next
    ends_sample = following and not (access.is_unlocked(following.position) or access.is_editor)
    context |= {
        "has_own_heading": not chapter.markdown and opens_with_heading(chapter.html),
        "is_preview": not access.is_open(chapter),
        "ends_sample": ends_sample,
        "more_to_come": not following
        and (access.manuscript.is_serial or access.story_after(chapter).exists()),
        "unpaid_order": access.unpaid_order() if ends_sample else None,
        "minutes": queries.minutes_to_read(chapter.words, context["speed"]),
        "now": timezone.now().isoformat(),
    }
    return render(request, "shop/reader/chapter.html", context)


def _text_at_place(
    access: Access, chapter: Chapter, navigation: Navigation, is_reading: bool, *, is_glance: bool
) -> dict[str, Any]:
    """Returns the chapter's text, and the reader's paragraph if their place is in it."""
    place = access.place()
    context: dict[str, Any] = {
        "text": chapter.html,
        "read_at": place.read_at.isoformat() if place else "",
    }
    if place and place.chapter_id == chapter.pk:
        return context | _anchored(chapter, queries.paragraph_in(chapter, place))
    is_next = place and navigation.previous and navigation.previous.pk == place.chapter_id
    if place is None and is_glance and navigation.previous:
        return context | {"elsewhere": True}
    if place is None or (is_next and (place.share == 1 or not is_glance)):
        # Only reading on moves the place. A glance at another chapter, or an old tab, does not.
        if is_reading:
            services.start_chapter(access, chapter, place)
        return context | {"paragraph": 1} if access.member else context
    if place.chapter_id is None or abs(place.position - chapter.position) <= 2:
        # The place's own chapter may be gone, and its text may now be in this one.
        position = queries.locate_place(access, place)
        if position and position.chapter.pk == chapter.pk:
            return context | _anchored(chapter, position.paragraph)
    return context | {"elsewhere": True}


def _anchored(chapter: Chapter, paragraph: int) -> dict[str, Any]:
    """Adds a `#place` anchor at the paragraph, which a browser finds without JavaScript."""
    text = _with_target(chapter.html, paragraph, "place") if paragraph > 1 else chapter.html
    return {"text": text, "paragraph": paragraph}


def _with_target(html: str, paragraph: int, name: str) -> str:
    tag_end = f' {NUMBER_ATTRIBUTE}="{paragraph}">'
    return html.replace(tag_end, f'{tag_end}<span id="{name}"></span>', 1)


@require_safe
@per_visitor
@public_page
def contents_page(request: HttpRequest, sku: str) -> HttpResponse:
    access = access_to(sku, signed_in(request))
    context = frame_context(request, access)
    chapters = access.manuscript.chapters.all() if access.is_editor else access.listed_chapters()
    start = reverse("shop:read", args=[sku])
    context["place"] = access.place()
    context["entries"] = [
        {
            "chapter": chapter,
            "url": f"{start}{chapter.number}/?at",
            "is_locked": not access.may_read(chapter),
            "minutes": queries.minutes_to_read(chapter.words, context["speed"]),
        }
        for chapter in chapters.without_text()
    ]
    return render(request, "shop/reader/contents.html", context)


@require_safe
@per_visitor
@public_page
def search_page(request: HttpRequest, sku: str) -> HttpResponse:
    access, words = access_to(sku, signed_in(request)), request.GET.get("q", "")
    number = max(number_from(request.GET, "page") or 1, 1)
    context = frame_context(request, access) | {"words": words, "number": number}
    rows = slice((number - 1) * SEARCH_PAGE_SIZE, number * SEARCH_PAGE_SIZE + 1)
    found, problem = [], None
    try:
        found = search_book(access, words, rows, request.META.get("REMOTE_ADDR", ""))
    except Refusal as refusal:
        context["problem"] = problem = refusal
    context |= {"found": found[:SEARCH_PAGE_SIZE], "has_more": len(found) > SEARCH_PAGE_SIZE}
    context["is_partial"] = access.readable_chapters().count() < access.listed_chapters().count()
    return refused_with(problem, render(request, "shop/reader/search.html", context))


def frame_context(request: HttpRequest, access: Access) -> dict[str, Any]:
    """For every page in the reader's frame."""
    book = access.manuscript.book
    theme, _dot, size = request.COOKIES.get(APPEARANCE_COOKIE, "").partition(".")
    return {
        "book": book,
        "manuscript": access.manuscript,
        "book_url": book.get_absolute_url() if book.is_listed else reverse("home"),
        "book_language": book.language_tag,
        "direction": "rtl" if access.manuscript.is_right_to_left else "auto",
        "speed": queries.reading_speed(book),
        "appearance": Appearance.checked(theme, size),
        "themes": THEMES,
    }


@require_safe
@per_visitor
@public_page  # type: ignore[arg-type]
def picture(request: HttpRequest, sku: str, number: int, name: str) -> HttpResponseBase:
    access = access_to(sku, signed_in(request))
    chapter = access.chapter(number, with_text=False)
    if not access.may_read(chapter):
        raise Http404
    found = get_object_or_404(chapter.illustrations, name=name)
    etag = f'"{digest(f"{found.pk} {found.file.name}")[:32]}"'
    response: HttpResponseBase | None = get_conditional_response(request, etag=etag)
    if response is None:
        try:
            response = FileResponse(found.file.open(), content_type=found.content_type)
        except FileNotFoundError as error:
            raise Http404 from error
    response["ETag"] = etag
    response["Content-Security-Policy"] = PICTURE_POLICY
    return response


@require_POST
def save_place(request: HttpRequest, sku: str, number: int) -> HttpResponse:
    access = access_to(sku, signed_in(request))
    chapter, form = access.chapter(number), PlaceForm(request.POST)
    if "tab" not in request.POST:  # It is the plain form, without JavaScript.
        with showing_refusals(request):
            services.save_place(access, chapter, form.to_update())
            messages.success(request, _("Your place is saved."))
        return redirect_back(request, chapter.get_absolute_url())
    if request.POST.get("member", str(request.user.pk)) != str(request.user.pk):
        return JsonResponse({"detail": _("You are signed out.")}, status=401)
    try:
        services.save_place(access, chapter, form.to_update())
    except Refusal as refusal:
        return JsonResponse({"detail": str(refusal)}, status=refusal.status)
    return HttpResponse(status=204)


@require_POST
@login_required
def forget_place(request: MemberRequest, sku: str) -> HttpResponse:
    services.forget_place(request.user, sku)
    messages.success(request, _("Your place in the book is forgotten."))
    return redirect("home")


@require_POST
def set_appearance(request: HttpRequest) -> HttpResponse:
    appearance = Appearance.checked(request.POST.get("theme", ""), request.POST.get("size", ""))
    response = redirect_back(request, "/")
    response.set_cookie(
        APPEARANCE_COOKIE, ".".join(appearance), max_age=timedelta(days=365), samesite="Lax"
    )
    return response


@login_required
@never_cache
@require_safe
def library_page(request: MemberRequest) -> HttpResponse:
    rows = queries.library_rows(request.user)
    page = Paginator(rows, LIBRARY_PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "items": queries.library_items(request.user, list(page))}
    return render(request, "shop/reader/library.html", context)


@login_required
@never_cache
@require_safe
def download_ebook(request: MemberRequest, sku: str) -> HttpResponseBase:
    with showing_refusals(request):
        return services.download_ebook(request.user, sku, original="original" in request.GET)
    return redirect("shop:library")
