"""The admin of books, and of authors, series, publishers and tags."""

from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.db.models import F, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from core.admin import SavesChanges, admin_page
from core.db import count_of
from core.errors import Invalid
from shop.catalogue import services
from shop.catalogue.forms import COLUMNS, FILE_WITHHELD, BookForm, LabelForm
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Author, Book, Credit, Format, Publisher, Series, Tag, Tagging
from shop.chapters.models import Chapter
from shop.chapters.queries import copies_of
from shop.orders.models import HOLDING_STOCK, OrderLine
from shop.orders.queries import ordered_ebooks
from shop.storefront.money import format_money
from shop.storefront.queries import shop_details

MAX_MERGED = 50
MAX_WARNINGS = 20


class HasCover(admin.SimpleListFilter):
    title = _("cover")
    parameter_name = "has_cover"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("With a picture")), ("no", _("Without"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> QuerySet[Book]:
        chosen = {"yes": queryset.exclude(cover=""), "no": queryset.filter(cover="")}
        return chosen.get(self.value() or "", queryset)


@admin.register(Book)
class BookAdmin(SavesChanges):
    form = BookForm
    fieldsets = [
        (None, {"fields": ["title", "sku", "author_names", "tag_names", "description"]}),
        (_("Selling"), {"fields": ["price", "stock", "is_listed"]}),
        (
            _("Edition"),
            {
                "fields": [
                    *("cover_upload", "series_name", "series_position"),
                    *("publisher_name", "isbn", "year", "language"),
                ]
            },
        ),
        (_("E-book"), {"fields": ["ebook_price", "ebook_upload"]}),
    ]
    list_display = [
        *("thumbnail", "title", "byline", "sku"),
        *("print_price", "stock", "is_listed"),
    ]
    list_display_links = ["title"]
    list_filter = ["is_listed", HasCover]
    search_fields = ["title", "byline", "=sku", "=isbn"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    @admin.display(description=_("cover"))
    def thumbnail(self, book: Book) -> str:
        if picture := book.cover_picture:
            image = '<img src="{}" alt="" width="32" loading="lazy">'
            return format_html(image, picture.small_url)
        return ""

    @admin.display(description=_("price"), ordering="price")
    def print_price(self, book: Book) -> str | None:
        currency = shop_details().currency
        if book.price is None and book.ebook_price is not None:
            return _("%(price)s (e-book)") % {"price": format_money(book.ebook_price, currency)}
        return None if book.price is None else format_money(book.price, currency)

    @admin.display(description=_("Chapters"))
    def chapters(self, book: Book) -> str:
        count = Chapter.objects.filter(edition=book.pk).count()
        edit_label = ngettext("Edit %d chapter", "Edit %d chapters", count) % count
        url = reverse("admin:shop_edition_change", args=[book.pk])
        return format_html(
            '<a href="{}">{}</a>', url, edit_label if count else _("Write the first")
        )

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Book], search_term: str
    ) -> tuple[QuerySet[Book], bool]:
        found, may_have_duplicates = super().get_search_results(request, queryset, search_term)
        with suppress(Invalid):
            found |= queryset.filter(isbn=read_isbn(search_term))
        return found, may_have_duplicates

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """The lists of authors and tags link to their books."""
        return lookup in ("authors", "tags") or super().lookup_allowed(lookup, value, request)

    def get_readonly_fields(self, request: HttpRequest, obj: Book | None = None) -> list[str]:
        return ["sku", "chapters"] if obj else []  # URLs and imports depend on the SKU.

    def get_prepopulated_fields(self, request: HttpRequest, obj: Book | None = None) -> Any:
        return {} if obj else {"sku": ["title"]}

    def get_fieldsets(self, request: HttpRequest, obj: Book | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            # A read-only page can show only model fields.
            return [(None, {"fields": ["sku", "byline", "tags", "series", "publisher", *COLUMNS]})]
        if obj and request.user.has_perm("shop.change_chapter"):
            first, *others = self.fieldsets
            return [first, (_("Reading online"), {"fields": ["chapters"]}), *others]
        return self.fieldsets

    def save_model(self, request: HttpRequest, obj: Book, form: BookForm, change: bool) -> None:
        book = form.save_book()
        obj.pk = book.pk
        if "stock" in form.changed_data and book.stock != form.cleaned_data["stock"]:
            message = _("The stock changed while the form was open, so it is now %d.")
            messages.warning(request, message % book.stock)
        if form.cleaned_data["ebook_upload"] and copies_of([book.pk])[book.pk].withheld:
            messages.warning(request, FILE_WITHHELD)
        if book.isbn and "isbn" in form.changed_data:
            _warn_of_same_isbn(request, book)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the titles. Django would list every credit, tag and day of views."""
        titles = {book.pk: book.title for book in objs}
        sold = titles.keys() & set(ordered_ebooks().values_list("book", flat=True).distinct())
        reason = _("%s: buyers still download its e-book. Unlist the book instead.")
        protected = [reason % titles[pk] for pk in sorted(sold)]
        counts = {self.opts.verbose_name_plural: len(titles)}
        if chapters := Chapter.objects.filter(edition__book__in=objs).count():
            counts[_("chapters")] = chapters
        if "post" not in request.POST:
            _warn_of_open_orders(request, objs)
        return list(titles.values()), counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: Book) -> None:
        self.delete_queryset(request, Book.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> None:
        services.delete_books(list(queryset.values_list("pk", flat=True)))


def _warn_of_same_isbn(request: HttpRequest, book: Book) -> None:
    """Two books may share an ISBN, since a signed or used copy may be sold separately."""
    for other in Book.objects.filter(isbn=book.isbn).exclude(pk=book.pk)[:MAX_WARNINGS]:
        url = reverse("admin:shop_book_change", args=[other.pk])
        link = format_html('<a href="{}">{}</a> ({})', url, other.title, other.sku)
        message = _("{book} has the same ISBN. If it is the same book, keep only one of them.")
        messages.warning(request, format_html(str(message), book=link))


def _warn_of_open_orders(request: HttpRequest, books: Any) -> None:
    lines = OrderLine.objects.filter(
        book__in=books,
        format=Format.PRINT,
        order__status__in=HOLDING_STOCK,
        quantity__gt=F("refunded_quantity"),
    )
    if not (count := lines.count()):
        return
    each = _("%(title)s: %(copies)d in order %(order)d")
    listed = [
        each % {"title": line.title, "copies": line.kept_quantity, "order": line.order_id}
        for line in lines[:MAX_WARNINGS]
    ]
    if count > MAX_WARNINGS:
        listed.append(_("and %d more") % (count - MAX_WARNINGS))
    message = _(
        "Buyers are still waiting for these copies. Their orders stay open, and must still be "
        "handed over or cancelled. To stop selling a book, unlist it instead."
    )
    rows = format_html_join("", "<br>{}", ([line] for line in listed))
    messages.warning(request, format_html("{}{}", message, rows))


class LabelAdmin(SavesChanges):
    """Renames and merges. A new label is added by typing it on a book's form."""

    form = LabelForm
    fields = ["name"]
    list_display = ["name", "book_count"]
    search_fields = ["name"]
    ordering = ["key"]
    show_full_result_count = False
    actions = ["merge"]

    # The model that has a row for each of the label's books, and `Book`'s field for the label.
    link_model: Any = Book
    book_field: str

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # A subquery counts only for the rows on the page. A join would count for all rows.
        links = self.link_model.objects.filter(**{str(self.opts.model_name): OuterRef("pk")})
        rows: QuerySet[Any] = super().get_queryset(request).annotate(book_count=count_of(links))
        return rows

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: LabelForm, change: bool) -> None:
        if form.has_changed():
            services.rename_label(obj, form.cleaned_data["name"])

    @admin.display(description=_("books"), ordering="book_count")
    def book_count(self, row: Any) -> str:
        books = f"{reverse('admin:shop_book_changelist')}?{self.book_field}={row.pk}"
        return format_html('<a href="{}">{}</a>', books, row.book_count)

    @admin.action(description=_("Merge selected %(verbose_name_plural)s"), permissions=["change"])
    def merge(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse | None:
        rows = sorted(queryset[: MAX_MERGED + 1], key=lambda row: -row.book_count)
        if not 2 <= len(rows) <= MAX_MERGED:
            messages.error(request, _("Select from 2 to %d to merge.") % MAX_MERGED)
            return None
        if kept := next((row for row in rows if str(row.pk) == request.POST.get("keep")), None):
            services.merge_labels(kept, [row.pk for row in rows])
            merged = ", ".join(row.name for row in rows if row != kept)
            self.log_change(request, kept, _("Merged with %s.") % merged)
            messages.success(request, _("Merged into “%s”.") % kept)
            return None
        return admin_page(
            request, "shop/catalogue/merge.html", title=_("Merge"), opts=self.opts, rows=rows
        )


@admin.register(Author)
class AuthorAdmin(LabelAdmin):
    link_model, book_field = Credit, "authors"


@admin.register(Series)
class SeriesAdmin(LabelAdmin):
    book_field = "series"


@admin.register(Publisher)
class PublisherAdmin(LabelAdmin):
    book_field = "publisher"


@admin.register(Tag)
class TagAdmin(LabelAdmin):
    link_model, book_field = Tagging, "tags"
    fields = ["name", "slug"]
    readonly_fields = ["slug"]
    ordering = ["slug"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the names. Django would list a row for each tagged book."""
        names = [tag.name for tag in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Tag) -> None:
        services.delete_tags([obj.slug])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Tag]) -> None:
        services.delete_tags([tag.slug for tag in queryset])
