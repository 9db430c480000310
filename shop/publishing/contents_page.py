"""A book's chapters in the admin: their order, their states, and the edition's options."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.admin import admin_page, require_permissions
from core.errors import Invalid
from core.http import showing_refusals
from shop.catalogue.models import Book
from shop.publishing import editing
from shop.publishing.forms import MoveForm, OptionsForm
from shop.publishing.models import Chapter, Edition

ADD, CHANGE, DELETE = "shop.add_chapter", "shop.change_chapter", "shop.delete_chapter"
PER_PAGE = 100


def edition_for(request: HttpRequest, book_id: int) -> Edition:
    """Unsaved, if the book has none yet."""
    require_permissions(request, CHANGE)
    book = get_object_or_404(Book.objects.select_related("edition"), pk=book_id)
    return getattr(book, "edition", None) or Edition(book=book)


def chapter_for(request: HttpRequest, book_id: int, number: int) -> Chapter:
    return get_object_or_404(edition_for(request, book_id).chapters, number=number)


def page(request: HttpRequest, name: str, edition: Edition, **context: Any) -> HttpResponse:
    template = f"admin/shop/edition/{name}.html"
    return admin_page(request, template, edition=edition, book=edition.book, **context)


def address_of_row(chapter: Chapter) -> str:
    url = reverse("admin:shop_edition_change", args=[chapter.edition_id])
    return f"{url}?page={(chapter.position - 1) // PER_PAGE + 1}"


def contents(request: HttpRequest, book_id: int) -> HttpResponse:
    edition = edition_for(request, book_id)
    posted = request.POST if request.method == "POST" else None
    form = OptionsForm(posted, initial=OptionsForm(instance=edition).initial)
    if form.is_valid():
        editing.set_options(edition.book, **form.changes)
        messages.success(request, _("The options are saved."))
        return redirect(request.get_full_path())
    chapters = edition.chapters.all().without_text()
    pages = Paginator(chapters, PER_PAGE)
    return page(
        request,
        "contents",
        edition,
        title=_("Chapters of “%s”") % edition.book.title,
        form=form,
        page=pages.get_page(request.GET.get("page")),
        words=chapters.aggregate(words=Sum("words", default=0))["words"],
        cannot_be_bought=not (edition.is_free(pages.count) or edition.book.sells_ebook),
    )


@require_POST
def move(request: HttpRequest, book_id: int, number: int) -> HttpResponse:
    chapter, form = chapter_for(request, book_id, number), MoveForm(request.POST)
    with showing_refusals(request):
        if not form.is_valid():
            raise Invalid(_("A position is a whole number."))
        chapter = editing.move_chapter(chapter, form.cleaned_data["position"])
        said = (
            _("“%(title)s” is now at position %(position)d, and is free.")
            if chapter.is_free
            else _("“%(title)s” is now at position %(position)d, and is paid.")
        )
        messages.success(request, said % {"title": chapter.title, "position": chapter.position})
    return redirect(address_of_row(chapter))


def delete(request: HttpRequest, book_id: int, number: int) -> HttpResponse:
    require_permissions(request, DELETE)
    edition = edition_for(request, book_id)
    is_gone = number <= edition.last_number and not edition.chapters.filter(number=number).exists()
    if is_gone:
        return redirect("admin:shop_edition_change", book_id)
    chapter = get_object_or_404(edition.chapters, number=number)
    if request.method != "POST":
        title = _("Delete “%s”?") % chapter.title
        return page(request, "delete", chapter.edition, title=title, chapter=chapter)
    with showing_refusals(request):
        editing.delete_chapter(chapter)
        messages.success(request, _("“%s” is deleted.") % chapter.title)
    return redirect(address_of_row(chapter))
