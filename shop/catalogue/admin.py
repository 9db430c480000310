"""The admin of books, and of authors, series, publishers and tags. Editions have their own."""

from typing import Any, cast

from django.contrib import admin, messages
from django.db.models import F, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from accounts.models import Member
from core.admin import SavesChanges, admin_page
from core.db import count_of
from shop.catalogue import services
from shop.catalogue.forms import (
    COLUMNS,
    FILE_WITHHELD,
    BookForm,
    LabelForm,
    StockForm,
    only_print_edition,
)
from shop.catalogue.models import (
    Author,
    Book,
    Credit,
    Edition,
    Format,
    Publisher,
    Series,
    Tag,
    Tagging,
)
from shop.catalogue.queries import editions_of, editions_with_code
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
            _("Details"),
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
        *("lowest_price", "copies", "is_listed"),
    ]
    list_display_links = ["title"]
    list_filter = ["is_listed", HasCover]
    search_fields = ["title", "byline", "=sku"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    @admin.display(description=_("cover"))
    def thumbnail(self, book: Book) -> str:
        if picture := book.cover_picture:
            image = '<img src="{}" alt="" width="32" loading="lazy">'
            return format_html(image, picture.small_url)
        return ""

    @admin.display(description=_("price"), ordering="from_price")
    def lowest_price(self, book: Book) -> str | None:
        if (amount := book.ebook_price if book.from_price is None else book.from_price) is None:
            return None
        price = format_money(amount, shop_details().currency)
        if book.from_price is None or (book.availability == "ebook" and not book.has_price_range):
            return _("%(price)s (e-book)") % {"price": price}
        return _("from %(price)s") % {"price": price} if book.has_price_range else price

    @admin.display(description=_("stock"), ordering="stock")
    def copies(self, book: Book) -> str:
        url = f"{reverse('admin:shop_edition_changelist')}?book={book.pk}"
        return format_html('<a href="{}">{}</a>', url, book.stock)

    @admin.display(description=_("Sold as"))
    def edition_list(self, book: Book) -> str:
        context = {"book": book, "editions": editions_of(book)}
        return render_to_string("shop/catalogue/_editions.html", context)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Book]:
        return super().get_queryset(request).filter(merged_into=None)

    @admin.display(description=_("Chapters"))
    def chapters(self, book: Book) -> str:
        count = Chapter.objects.filter(manuscript=book.pk).count()
        edit_label = ngettext("Edit %d chapter", "Edit %d chapters", count) % count
        url = reverse("admin:shop_manuscript_change", args=[book.pk])
        return format_html(
            '<a href="{}">{}</a>', url, edit_label if count else _("Write the first")
        )

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Book], search_term: str
    ) -> tuple[QuerySet[Book], bool]:
        found, may_have_duplicates = super().get_search_results(request, queryset, search_term)
        if search_term:
            found |= queryset.filter(pk__in=editions_with_code(search_term).values("book"))
        return found, may_have_duplicates

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """The lists of authors and tags link to their books."""
        return lookup in ("authors", "tags") or super().lookup_allowed(lookup, value, request)

    def get_readonly_fields(self, request: HttpRequest, obj: Book | None = None) -> list[str]:
        return (
            ["sku", "chapters", "edition_list"] if obj else []
        )  # URLs and imports depend on the SKU.

    def get_prepopulated_fields(self, request: HttpRequest, obj: Book | None = None) -> Any:
        return {} if obj else {"sku": ["title"]}

    def get_fieldsets(self, request: HttpRequest, obj: Book | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            # A read-only page can show only model fields.
            shown = [name for name in COLUMNS if name != "price"]
            names = ["sku", "byline", "tags", "series", "publisher", *shown, "edition_list"]
            return [(None, {"fields": names})]
        if not obj:
            return self.fieldsets
        hidden = [] if only_print_edition(obj) else ["price", "stock", "isbn"]
        first, selling, *others = [
            (title, {"fields": [name for name in options["fields"] if name not in hidden]})
            for title, options in self.fieldsets
        ]
        selling[1]["fields"].append("edition_list")
        if request.user.has_perm("shop.change_chapter"):
            return [first, (_("Reading online"), {"fields": ["chapters"]}), selling, *others]
        return [first, selling, *others]

    def save_model(self, request: HttpRequest, obj: Book, form: BookForm, change: bool) -> None:
        book = form.save_book(by=cast(Member, request.user))
        obj.pk = book.pk
        warn_of_other_stock(request, form, only_print_edition(book))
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
        awaited = OrderLine.objects.filter(book__in=objs, awaited__gt=0).values_list(
            "book", flat=True
        )
        reason = _("%s: pre-orders wait for it. Cancel those first.")
        protected += [reason % titles[pk] for pk in sorted(set(awaited))]
        counts = {self.opts.verbose_name_plural: len(titles)}
        if chapters := Chapter.objects.filter(manuscript__book__in=objs).count():
            counts[_("chapters")] = chapters
        if "post" not in request.POST:
            _warn_of_open_orders(request, objs)
        return list(titles.values()), counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: Book) -> None:
        self.delete_queryset(request, Book.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> None:
        services.delete_books(list(queryset.values_list("pk", flat=True)))


def warn_of_other_stock(request: HttpRequest, form: StockForm, edition: Edition | None) -> None:
    if edition and "stock" in form.changed_data and edition.stock != form.cleaned_data["stock"]:
        message = _(
            "The stock of %(sku)s is now %(stock)d, after sales, pre-orders or other changes."
        )
        messages.warning(request, message % {"sku": edition.sku, "stock": edition.stock})


def _warn_of_same_isbn(request: HttpRequest, book: Book) -> None:
    others = Book.objects.filter(editions__isbn=book.isbn).exclude(pk=book.pk).distinct()
    for other in others[:MAX_WARNINGS]:
        url = reverse("admin:shop_book_change", args=[other.pk])
        link = format_html('<a href="{}">{}</a> ({})', url, other.title, other.sku)
        message = _("{book} has the same ISBN. If it is the same book, merge the two.")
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
        each % {"title": line.label, "copies": line.kept_quantity, "order": line.order_id}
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
