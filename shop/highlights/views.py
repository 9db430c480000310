"""The pages of highlights and of a shared passage, and the JSON that the reader's script uses."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.auth import Json, MemberRequest, json_view, signed_in
from accounts.sessions import public_page
from core.errors import Refusal
from core.http import number_from, redirect_back, refused_with, showing_refusals
from shop.highlights import queries, services
from shop.reader.anchors import require_version
from shop.reader.queries import Access, access_to
from shop.storefront.queries import site_url

PAGE_SIZE = 50
FOR_THE_SCRIPT = ("id", "paragraph", "start", "length", "note")


@login_required
@never_cache
@require_safe
def highlighted_books(request: MemberRequest) -> HttpResponse:
    context = {"books": queries.highlighted_books(request.user)}
    return render(request, "shop/highlights/books.html", context)


@login_required
@never_cache
def highlights_page(request: MemberRequest, sku: str) -> HttpResponse:
    """A refused note stays in its box."""
    member, book = request.user, queries.book_for(request.user, sku)
    pk, refusal = number_from(request.POST, "id") or 0, None
    if request.method == "POST":
        try:
            if "remove" in request.POST:
                services.remove_highlight(member, pk)
            else:
                services.set_note(
                    member, pk, request.POST.get("note", ""), was=request.POST.get("was")
                )
            return redirect(f"{request.get_full_path()}#h-{pk}")
        except Refusal as problem:
            refusal = problem
    page = Paginator(queries.highlights_in(member, book), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    context = {
        "book": book,
        "page": page,
        "rows": [(each, queries.chapter_title(each)) for each in page],
        "shared": member.shared_passages.filter(book=book, is_withdrawn=False).order_by("pk"),
        "refused": refusal and {"id": pk, "reason": refusal, "note": request.POST.get("note", "")},
    }
    return refused_with(refusal, render(request, "shop/highlights/list.html", context))


@login_required
@never_cache
@require_safe
def export(request: MemberRequest, sku: str) -> HttpResponse:
    book = queries.book_for(request.user, sku)
    name = f"{slugify(book.cover_title[:80], allow_unicode=True) or 'highlights'}.md"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(
        queries.as_markdown(request.user, book), "text/markdown; charset=utf-8", headers=headers
    )


@json_view
def in_chapter(request: MemberRequest, sku: str, number: int) -> Json:
    """A POST adds, changes or removes one. Either way, the answer has all of the chapter's."""
    member, data = request.user, request.POST
    access = access_to(sku, member)
    chapter, pk = access.chapter(number, with_text=False), number_from(data, "id")
    require_version(chapter, request.GET.get("v"))
    if pk and "remove" in data:
        services.remove_highlight(member, pk)
    elif pk:
        services.set_note(member, pk, data.get("note", ""), was=data.get("was"))
    elif request.method == "POST":
        where = {name: number_from(data, name) or 0 for name in ("paragraph", "start")}
        pk = services.add_highlight(
            member,
            access,
            chapter,
            text=data.get("text", ""),
            paragraph=where["paragraph"],
            start=where["start"],
        ).pk
    own = member.highlights.filter(book=chapter.manuscript_id, chapter=chapter, length__gt=0)
    return {"id": pk, "items": list(own.values(*FOR_THE_SCRIPT))}


@login_required
@require_POST
def share(request: MemberRequest) -> HttpResponse:
    with showing_refusals(request):
        return redirect(
            services.share_highlight(request.user, number_from(request.POST, "id") or 0)
        )
    return redirect_back(request, reverse("shop:highlighted_books"))


@never_cache
@require_safe
@public_page
def passage_page(request: HttpRequest, key: str) -> HttpResponse:
    passage = queries.shared_passage(key)
    access = Access(passage.book.manuscript, signed_in(request))
    context = {
        "passage": passage,
        "book": passage.book,
        "address": site_url(request, passage.get_absolute_url()),
        "may_read": passage.chapter and access.is_open(passage.chapter),
        "has_sample": access.readable_chapters().exists(),
        "has_bought": access.has_bought,
    }
    return render(request, "shop/highlights/passage.html", context)


@login_required
@require_POST
def withdraw(request: MemberRequest, key: str) -> HttpResponse:
    services.withdraw_passage(request.user, key)
    messages.success(request, _("The passage is no longer shared."))
    return redirect_back(request, reverse("shop:highlighted_books"))
