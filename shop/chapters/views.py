"""The admin pages that list, move, delete and edit a book's chapters."""

import secrets
from difflib import unified_diff
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.datastructures import MultiValueDict
from django.utils.formats import date_format
from django.utils.safestring import mark_safe
from django.utils.timezone import localtime
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.admin import admin_page, require_permissions
from core.errors import Invalid, Refusal
from core.http import showing_refusals
from core.markup import body_of
from shop.catalogue.models import Book
from shop.chapters import queries, services
from shop.chapters.forms import ChapterForm, MoveForm, OptionsForm
from shop.chapters.markdown import PICTURE_FOLDER
from shop.chapters.models import Chapter, Manuscript, State

ADD, CHANGE, DELETE = "shop.add_chapter", "shop.change_chapter", "shop.delete_chapter"
PER_PAGE = 100
MAX_LINES_COMPARED = 2000


def chapter_list(request: HttpRequest, book_id: int) -> HttpResponse:
    manuscript = _manuscript_or_404(request, book_id)
    posted = request.POST if request.method == "POST" else None
    form = OptionsForm(posted, initial=OptionsForm(instance=manuscript).initial)
    if form.is_valid():
        services.set_chapter_options(manuscript.book, **form.changes)
        messages.success(request, _("The options are saved."))
        return redirect(request.get_full_path())
    chapters = manuscript.chapters.all().without_text()
    pages = Paginator(chapters, PER_PAGE)
    return _render(
        request,
        "shop/chapters/list.html",
        manuscript,
        title=_("Chapters of “%s”") % manuscript.book.title,
        form=form,
        page=pages.get_page(request.GET.get("page")),
        words=chapters.aggregate(words=Sum("words", default=0))["words"],
        cannot_be_bought=not (manuscript.is_free(pages.count) or manuscript.book.sells_ebook),
    )


@require_POST
def move_chapter(request: HttpRequest, book_id: int, number: int) -> HttpResponse:
    chapter = get_object_or_404(_manuscript_or_404(request, book_id).chapters, number=number)
    form = MoveForm(request.POST)
    with showing_refusals(request):
        if not form.is_valid():
            raise Invalid(_("A position is a whole number."))
        chapter = services.move_chapter(chapter, form.cleaned_data["position"])
        message = (
            _("“%(title)s” is now at position %(position)d, and is free.")
            if chapter.is_free
            else _("“%(title)s” is now at position %(position)d, and is paid.")
        )
        messages.success(request, message % {"title": chapter.title, "position": chapter.position})
    return redirect(_list_url(chapter))


def delete_chapter(request: HttpRequest, book_id: int, number: int) -> HttpResponse:
    require_permissions(request, DELETE)
    manuscript = _manuscript_or_404(request, book_id)
    is_deleted_already = (
        number <= manuscript.last_number and not manuscript.chapters.filter(number=number).exists()
    )
    if is_deleted_already:
        return redirect("admin:shop_manuscript_change", book_id)
    chapter = get_object_or_404(manuscript.chapters, number=number)
    if request.method != "POST":
        title = _("Delete “%s”?") % chapter.title
        return _render(
            request, "shop/chapters/delete.html", chapter.manuscript, title=title, chapter=chapter
        )
    with showing_refusals(request):
        services.delete_chapter(chapter)
        messages.success(request, _("“%s” is deleted.") % chapter.title)
    return redirect(_list_url(chapter))


def edit_chapter(request: HttpRequest, book_id: int, number: int | None = None) -> HttpResponse:
    """Shows, previews and saves a new or existing chapter. An error keeps what was typed."""
    manuscript = _manuscript_or_404(request, book_id)
    chapter = manuscript.chapters.filter(number=number).first() if number else None
    if number is not None and chapter is None and request.method != "POST":
        raise Http404
    if chapter is None:
        require_permissions(request, ADD)
        chapter = Chapter(manuscript=manuscript)
    if request.method != "POST":
        if not (chapter.pk or _form_key(request)):
            return redirect(_editor_url(chapter))
        return _render_editor(request, manuscript, ChapterForm(chapter), _preview(chapter, None))
    form, context = ChapterForm(chapter, request.POST, request.FILES), {}
    if number is not None and not chapter.pk:
        form.add_error(None, _("This chapter has been deleted. Save to add it as a new one."))
    try:
        if form.is_valid():
            _change_pictures(request, form)
            if "save" in request.POST:
                return _save(request, form)
            context = _preview(form.chapter, form.cleaned_data.get("markdown"))
    except services.EditConflict as conflict:
        form.add_error(None, str(conflict))
        form.chapter = conflict.saved
        form.set_values(version=conflict.saved.version)
        context = {"theirs": conflict.saved, "differences": _differences(conflict.saved, form)}
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    return _render_editor(request, manuscript, form, context)


def _render_editor(
    request: HttpRequest, manuscript: Manuscript, form: ChapterForm, context: dict[str, Any]
) -> HttpResponse:
    chapter = form.chapter
    return _render(
        request,
        "shop/chapters/editor.html",
        manuscript,
        title=chapter.title or _("New chapter"),
        form=form,
        chapter=chapter,
        action=_editor_url(chapter, _form_key(request)),
        pictures=chapter.illustrations.order_by("name") if chapter.pk else [],
        **context,
    )


def _change_pictures(request: HttpRequest, form: ChapterForm) -> None:
    if form.chapter.pk and (name := request.POST.get("remove_picture")):
        services.remove_picture(form.chapter, name)
    if not (picture := form.cleaned_data.get("picture")):
        return
    title, text = form.cleaned_data["title"], form.cleaned_data["markdown"]
    if not form.chapter.pk:  # A picture needs a chapter to belong to.
        book = form.chapter.manuscript.book
        form.chapter = services.write_chapter(
            book, title=title, markdown=text, publish_at=None, key=_form_key(request)
        )
        form.set_values(version=form.chapter.version)
    added = services.add_picture(form.chapter, str(form.files["picture"]), picture)
    form.files = MultiValueDict()  # It is stored, so the form need not keep it.
    form.set_values(**{"picture-kept": ""})
    if (source := PICTURE_FOLDER + added.name) not in text:
        form.set_values(markdown=f"{text}\n\n![]({source})".lstrip("\n"))


def _save(request: HttpRequest, form: ChapterForm) -> HttpResponse:
    data, chapter = form.cleaned_data, form.chapter
    typed = {name: data[name] for name in ("title", "markdown", "publish_at") if name in data}
    if chapter.pk:
        chapter = services.edit_chapter(chapter, version=data["version"], **typed)
    else:
        chapter = services.write_chapter(chapter.manuscript.book, key=_form_key(request), **typed)
    message = {
        State.DRAFT: _("“%(title)s” is saved as a draft."),
        State.SCHEDULED: _("“%(title)s” is saved. On %(time)s it will be published."),
        State.PUBLISHED: _("“%(title)s” is saved and published."),
    }
    time = date_format(localtime(chapter.publish_at), "DATETIME_FORMAT")
    messages.success(request, message[chapter.state] % {"title": chapter.title, "time": time})
    for remark in queries.render_chapter(chapter, chapter.markdown).remarks[:10]:
        messages.warning(request, remark)
    return redirect(_editor_url(chapter) if request.POST["save"] == "stay" else _list_url(chapter))


def _preview(chapter: Chapter, markdown: str | None) -> dict[str, Any]:
    html, remarks = (
        (chapter.html, []) if markdown is None else queries.render_chapter(chapter, markdown)
    )
    body = body_of(html)
    if chapter.pk:  # Its URLs are relative to the reader's page, not to this one.
        base = chapter.get_absolute_url()
        for selector, name in (("img[src]", "src"), ('a[href^="../"]', "href")):
            for node in body.css(selector):
                node.attrs[name] = f"{base}{node.attrs[name]}"
    return {"preview": mark_safe(body.inner_html or ""), "remarks": remarks}


def _differences(saved: Chapter, form: ChapterForm) -> list[tuple[str, str]]:
    """Lines marked `-` are only in the saved text, and those marked `+` only in the typed one."""
    texts = saved.markdown, form.cleaned_data.get("markdown", "")
    theirs, mine = ([line for line in text.splitlines() if line.strip()] for text in texts)
    if max(len(theirs), len(mine)) > MAX_LINES_COMPARED:
        return []
    lines = list(unified_diff(theirs, mine, n=0))[2:]
    return [(line[0], line[1:]) for line in lines if line[0] in "+-"]


def _form_key(request: HttpRequest) -> str:
    """Identifies a new chapter. It is in the URL, since Back would renew a hidden field."""
    return request.GET.get("key", "")


def _editor_url(chapter: Chapter, key: str = "") -> str:
    if chapter.pk:
        return reverse("admin:shop_chapter_change", args=[chapter.manuscript_id, chapter.number])
    query = {"key": key or secrets.token_hex(8)}
    return reverse("admin:shop_chapter_add", args=[chapter.manuscript_id], query=query)


def _list_url(chapter: Chapter) -> str:
    """The page of the list that shows this chapter."""
    url = reverse("admin:shop_manuscript_change", args=[chapter.manuscript_id])
    return f"{url}?page={(chapter.position - 1) // PER_PAGE + 1}"


def _manuscript_or_404(request: HttpRequest, book_id: int) -> Manuscript:
    """Checks the permission too. The manuscript is unsaved if the book has none yet."""
    require_permissions(request, CHANGE)
    book = get_object_or_404(Book.objects.select_related("manuscript"), pk=book_id)
    return getattr(book, "manuscript", None) or Manuscript(book=book)


def _render(
    request: HttpRequest, template: str, manuscript: Manuscript, **context: Any
) -> HttpResponse:
    return admin_page(request, template, manuscript=manuscript, book=manuscript.book, **context)
