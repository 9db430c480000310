"""The admin's pages that propose, merge and split books."""

import re
from typing import Any, cast

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from accounts.models import Member
from core.admin import NoEditing, admin_page, require_permissions
from core.errors import Refusal
from core.http import showing_refusals
from shop.catalogue.models import Book, Edition
from shop.merges import queries, services
from shop.merges.models import Merge

PERMISSIONS = ["shop.add_book", "shop.change_book"]
PER_PAGE = 20


@admin.register(Merge)
class MergeAdmin(NoEditing, admin.ModelAdmin[Merge]):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perms(PERMISSIONS)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("", guarded(duplicates), name="shop_merge_changelist"),
            path("books/", guarded(merge), name="shop_merge_books"),
            path("split/<int:pk>/", guarded(split), name="shop_merge_split"),
        ]


def _books(ids: list[int]) -> dict[int, Book]:
    return Book.objects.unmerged().prefetch_related("editions").in_bulk(ids)


def duplicates(request: HttpRequest) -> HttpResponse:
    require_permissions(request, *PERMISSIONS)
    page = Paginator(queries.likely_duplicates(), PER_PAGE).get_page(request.GET.get("page"))
    books = _books([pk for ids in page for pk in ids])
    recent = Merge.objects.select_related("book__merged_into", "by").order_by("-pk")[:PER_PAGE]
    return admin_page(
        request,
        "shop/merges/duplicates.html",
        title=_("Duplicates"),
        page=page,
        groups=[
            (",".join(map(str, ids)), [books[pk] for pk in ids if pk in books]) for ids in page
        ],
        merges=[(each, each.editions().first()) for each in recent],
    )


def merge(request: HttpRequest) -> HttpResponse:
    """For `?books=1,2,3`. It asks which to keep, and which of the others are the same work."""
    require_permissions(request, *PERMISSIONS)
    ids = [int(pk) for pk in re.findall(r"\b[0-9]{1,18}\b", request.GET.get("books", ""))]
    books = list(_books(ids[: queries.MAX_BOOKS + 1]).values())
    if "dismiss" in request.POST:
        services.dismiss_duplicates(ids)
        return redirect("admin:shop_merge_changelist")
    if len(books) < 2:
        messages.info(request, _("There is nothing to merge: select two or more books."))
        return redirect("admin:shop_merge_changelist")
    if kept := next((book for book in books if str(book.pk) == request.POST.get("keep")), None):
        others = [b for b in books if b != kept and str(b.pk) in request.POST.getlist("book")]
        with showing_refusals(request):
            services.check_merge([kept, *others])
            services.merge_books(kept, others, by=cast(Member, request.user))
            messages.success(request, _("Merged into “%s”.") % kept)
            return redirect("admin:shop_merge_changelist")
    problem = None
    try:
        services.check_merge(books)
    except Refusal as refusal:
        problem = None if request.method == "POST" else refusal
    title = _("Merge books")
    return admin_page(request, "shop/merges/merge.html", title=title, books=books, problem=problem)


def split(request: HttpRequest, pk: int) -> HttpResponse:
    require_permissions(request, *PERMISSIONS)
    edition = get_object_or_404(Edition.objects.select_related("book"), pk=pk)
    if request.POST.get("book", str(edition.book_id)) != str(edition.book_id):
        messages.info(request, _("This edition has been moved already."))  # As after going Back.
        return redirect("admin:shop_book_change", edition.book_id)
    if request.method == "POST":
        with showing_refusals(request):
            book = services.split_off(edition)
            messages.success(request, _("“%s” is a book of its own.") % book)
            return redirect("admin:shop_book_change", book.pk)
    merge = services.merge_that_brought(edition)
    title = _("Split off as its own book")
    return admin_page(request, "shop/merges/split.html", title=title, edition=edition, merge=merge)
