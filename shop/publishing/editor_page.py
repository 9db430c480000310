"""The page on which a chapter is written. Whatever goes wrong, what was typed comes back."""

import secrets
from difflib import unified_diff
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.datastructures import MultiValueDict
from django.utils.formats import date_format
from django.utils.safestring import mark_safe
from django.utils.timezone import localtime
from django.utils.translation import gettext as _

from core.admin import require_permissions
from core.errors import Refusal
from core.markup import body_of
from shop.publishing import manuscript, writing
from shop.publishing.contents_page import ADD, address_of_row, edition_for, page
from shop.publishing.forms import ChapterForm
from shop.publishing.models import Chapter, Edition, State

MAX_LINES_COMPARED = 2000


def editor(request: HttpRequest, book_id: int, number: int | None = None) -> HttpResponse:
    edition = edition_for(request, book_id)
    chapter = edition.chapters.filter(number=number).first() if number else None
    if number is not None and chapter is None and request.method != "POST":
        raise Http404
    if chapter is None:
        require_permissions(request, ADD)
        chapter = Chapter(edition=edition)
    if request.method != "POST":
        if not (chapter.pk or _key(request)):
            return redirect(_address(chapter))
        return _page(request, edition, ChapterForm(chapter), _preview(chapter, None))
    form, context = ChapterForm(chapter, request.POST, request.FILES), {}
    if number is not None and not chapter.pk:
        form.add_error(None, _("This chapter has been deleted. Save to add it as a new one."))
    try:
        if form.is_valid():
            _change_pictures(request, form)
            if "save" in request.POST:
                return _save(request, form)
            context = _preview(form.chapter, form.cleaned_data.get("markdown"))
    except writing.ChangedMeanwhile as conflict:
        form.add_error(None, str(conflict))
        form.chapter = conflict.saved
        form.retype(version=conflict.saved.version)
        context = {"theirs": conflict.saved, "differences": _differences(conflict.saved, form)}
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    return _page(request, edition, form, context)


def _page(
    request: HttpRequest, edition: Edition, form: ChapterForm, context: dict[str, Any]
) -> HttpResponse:
    chapter = form.chapter
    return page(
        request,
        "editor",
        edition,
        title=chapter.title or _("New chapter"),
        form=form,
        chapter=chapter,
        action=_address(chapter, _key(request)),
        pictures=chapter.illustrations.order_by("name") if chapter.pk else [],
        **context,
    )


def _key(request: HttpRequest) -> str:
    """Names a new chapter. It is in the address, since Back renders a hidden field anew."""
    return request.GET.get("key", "")


def _address(chapter: Chapter, key: str = "") -> str:
    if chapter.pk:
        return reverse("admin:shop_chapter_change", args=[chapter.edition_id, chapter.number])
    query = {"key": key or secrets.token_hex(8)}
    return reverse("admin:shop_chapter_add", args=[chapter.edition_id], query=query)


def _change_pictures(request: HttpRequest, form: ChapterForm) -> None:
    if form.chapter.pk and (name := request.POST.get("remove_picture")):
        writing.remove_picture(form.chapter, name)
    if not (picture := form.cleaned_data.get("picture")):
        return
    title, text = form.cleaned_data["title"], form.cleaned_data["markdown"]
    if not form.chapter.pk:  # A picture needs a chapter to belong to.
        book = form.chapter.edition.book
        form.chapter = writing.write_chapter(
            book, title=title, markdown=text, publish_at=None, key=_key(request)
        )
        form.retype(version=form.chapter.version)
    added = writing.add_picture(form.chapter, str(form.files["picture"]), picture)
    form.files = MultiValueDict()  # It is stored, so the form need not keep it.
    form.retype(**{"picture-kept": ""})
    if (address := manuscript.PICTURES + added.name) not in text:
        form.retype(markdown=f"{text}\n\n![]({address})".lstrip("\n"))


def _save(request: HttpRequest, form: ChapterForm) -> HttpResponse:
    data, chapter = form.cleaned_data, form.chapter
    typed = {name: data[name] for name in ("title", "markdown", "publish_at") if name in data}
    if chapter.pk:
        chapter = writing.edit_chapter(chapter, version=data["version"], **typed)
    else:
        chapter = writing.write_chapter(chapter.edition.book, key=_key(request), **typed)
    said = {
        State.DRAFT: _("“%(title)s” is saved as a draft."),
        State.SCHEDULED: _("“%(title)s” is saved. On %(time)s it will be published."),
        State.PUBLISHED: _("“%(title)s” is saved and published."),
    }
    time = date_format(localtime(chapter.publish_at), "DATETIME_FORMAT")
    messages.success(request, said[chapter.state] % {"title": chapter.title, "time": time})
    for remark in writing.rendered(chapter, chapter.markdown).remarks[:10]:
        messages.warning(request, remark)
    return redirect(
        _address(chapter) if request.POST["save"] == "stay" else address_of_row(chapter)
    )


def _preview(chapter: Chapter, markdown: str | None) -> dict[str, Any]:
    html, remarks = (chapter.html, []) if markdown is None else writing.rendered(chapter, markdown)
    body = body_of(html)
    if chapter.pk:  # Its addresses are relative to the reader's page, not to this one.
        base = chapter.get_absolute_url()
        for selector, name in (("img[src]", "src"), ('a[href^="../"]', "href")):
            for node in body.css(selector):
                node.attrs[name] = f"{base}{node.attrs[name]}"
    return {"preview": mark_safe(body.inner_html or ""), "remarks": remarks}


def _differences(saved: Chapter, form: ChapterForm) -> list[tuple[str, str]]:
    """Lines marked `-` are only in the saved text, and `+` only in the typed."""
    texts = saved.markdown, form.cleaned_data.get("markdown", "")
    theirs, mine = ([line for line in text.splitlines() if line.strip()] for text in texts)
    if max(len(theirs), len(mine)) > MAX_LINES_COMPARED:
        return []
    lines = list(unified_diff(theirs, mine, n=0))[2:]
    return [(line[0], line[1:]) for line in lines if line[0] in "+-"]
