"""A member's shelves, and the pages and buttons that change them."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest, signed_in
from accounts.models import Member
from accounts.sessions import public_page
from core.errors import Invalid
from core.http import redirect_back, refusals_on, showing_refusals
from core.tables.writer import table_response
from shop.catalogue.models import Book
from social.graph.queries import visible_member
from social.imports.models import SECOND_REVIEW, WAITING
from social.shelves import queries, services
from social.shelves.export import HEADER, export_rows
from social.shelves.forms import EntryForm, MarkForm, RenameShelfForm
from social.shelves.models import MAX_SHELF_NAME, Audience, Entry, is_narrower

PER_PAGE = 30
OFFERS = 3


@public_page
@never_cache
def shelves(request: HttpRequest, username: str) -> HttpResponse:
    viewer = signed_in(request)
    owner = visible_member(viewer, username)
    standard, own = queries.standard_tabs(owner, viewer), queries.own_tabs(owner, viewer)
    tab = {tab.key: tab for tab in [*standard, *own]}.get(request.GET.get("shelf", "all"))
    if tab is None:
        raise Http404(_("There is no such shelf."))
    sort = request.GET.get("sort", "")
    sort = sort if sort in queries.SORTS else "recent"
    words = request.GET.get("words", "").strip()
    pages = Paginator(queries.shelf_entries(owner, viewer, tab.key, sort, words), PER_PAGE)
    offered = owner.entries.exclude(offered_at=None).select_related("book").order_by("-offered_at")
    context = {
        "member": owner,
        "is_self": owner == viewer,
        "longest_name": MAX_SHELF_NAME,
        "groups": [standard, own],
        "standard": standard,
        "own": own,
        "tab": tab,
        "words": words,
        "audiences": Audience.choices,
        "sort": sort,
        "sorts": [(key, name) for key, (name, _order) in queries.SORTS.items()],
        "page": pages.get_page(request.GET.get("page")),
    }
    if owner == viewer:
        private_books = owner.entries.exclude(audience=Audience.EVERYONE)
        others = [*standard[1:], *own] if tab.key == "all" else []
        context |= {
            "waiting": owner.library_rows.filter(state__in=WAITING).count(),
            "offered": offered[:OFFERS],
            "audience": Audience(str(tab.audience)),
            "has_private_books": private_books.filter(queries.on_shelf(tab.key)).exists(),
            "private_shelves": [each for each in others if each.audience != Audience.EVERYONE],
            "rename": RenameShelfForm(initial={"name": tab.name}, auto_id=False),
        }
    return render(request, "social/shelves/shelves.html", context)


@login_required
def own_shelves(request: MemberRequest) -> HttpResponse:
    return redirect(_shelves_url(request.user))


@login_required
@never_cache
def export(request: MemberRequest) -> HttpResponseBase:
    return table_response("shelves", "csv", HEADER, export_rows(request.user))


@login_required
def make_shelf(request: MemberRequest) -> HttpResponse:
    if request.method == "POST":
        with showing_refusals(request):
            audience = request.POST.get("audience", Audience.EVERYONE)
            shelf = services.create_shelf(request.user, request.POST.get("name", ""), audience)
            if "as_list" in request.POST:
                return redirect("social:arrange_list", shelf.pk)
            return redirect(f"{_shelves_url(request.user)}?shelf={shelf.pk}")
    return redirect(_shelves_url(request.user))


@login_required
def change_shelf(request: MemberRequest, pk: int) -> HttpResponse:
    if "delete" in request.POST:
        if shelf := request.user.shelves.filter(pk=pk).first():  # None after a double click.
            services.delete_shelf(shelf)
            messages.success(request, _("The shelf is deleted. Its books are still under All."))
        return redirect(_shelves_url(request.user))
    shelf = get_object_or_404(request.user.shelves, pk=pk)
    form = RenameShelfForm(request.POST, initial={"name": shelf.name})
    if request.method == "POST" and form.has_changed():
        with showing_refusals(request):
            services.rename_shelf(shelf, form["name"].data or "")
    return redirect(f"{_shelves_url(request.user)}?shelf={pk}")


@login_required
def set_audience(request: MemberRequest, key: str) -> HttpResponse:
    if request.method == "POST":
        with showing_refusals(request):
            audience = request.POST.get("audience", "")
            count = services.set_shelf_audience(
                request.user,
                key,
                audience,
                every_book="every_book" in request.POST,
                every_shelf=key == "all" and "every_shelf" in request.POST,
            )
            message = _("Who sees this shelf: %(who)s.") % {"who": Audience(audience).label}
            if count:
                message += " " + ngettext(
                    "%(count)s book here stays more private, as it or another shelf is set.",
                    "%(count)s books here stay more private, as they or other shelves are set.",
                    count,
                ) % {"count": f"{count:,}"}
            messages.success(request, message)
    return redirect_back(request, _shelves_url(request.user))


@login_required
def mark(request: MemberRequest, sku: str) -> HttpResponse:
    book = queries.book_to_shelve(request.user, sku)
    if request.method == "POST":  # Else sent here by the sign-in page.
        form = MarkForm(request.POST)
        with showing_refusals(request):
            if not form.is_valid():
                raise Invalid(_("That is not a status, rating or audience that can be chosen."))
            entry = services.mark_book(request.user, book, **form.changes())
            _warn_if_limited(request, entry, form.cleaned_data["audience"])
    return redirect_back(request, _book_url(book, request.user))


@login_required
@never_cache
def edit_entry(request: MemberRequest, sku: str) -> HttpResponse:
    member, book = request.user, queries.book_to_shelve(request.user, sku)
    if "remove" in request.POST:
        services.remove_entry(member, book)
        messages.success(request, _("%(title)s is off your shelves.") % {"title": book})
        return redirect(_shelves_url(member))
    entry = member.entries.filter(book=book).first()
    form = EntryForm(request.POST if request.method == "POST" else None, member, book, entry)
    if form.is_valid():
        with refusals_on(form):
            saved = form.save()
            message = _("Your shelves are up to date.")
            if saved and saved.audience != Audience.EVERYONE:
                message += " " + _("Who sees it: %(who)s.") % {"who": saved.get_audience_display()}
            messages.success(request, message)
            _warn_if_limited(request, saved, form.changes.get("audience"))
            return redirect_back(request, _book_url(book, member))
    context = {
        "book": book,
        "entry": entry,
        "form": form,
        "kept": member.library_rows.filter(SECOND_REVIEW, chosen=book),
        "next": request.POST.get("next") or request.GET.get("next", ""),
    }
    return render(request, "social/shelves/entry.html", context)


def _warn_if_limited(request: HttpRequest, entry: Entry | None, wanted: str | None) -> None:
    if entry and wanted and is_narrower(entry.audience, than=wanted):
        shelf, _audience = queries.narrowest_shelf(entry, entry.shelves.all())
        message = _("The book stays at “%(who)s”, because it is on “%(shelf)s”.")
        messages.warning(request, message % {"who": entry.get_audience_display(), "shelf": shelf})


def _shelves_url(member: Member) -> str:
    return reverse("social:shelves", args=[member.username])


def _book_url(book: Book, member: Member) -> str:
    return book.get_absolute_url() if book.is_listed else _shelves_url(member)
