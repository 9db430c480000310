from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from core.errors import Invalid
from shop.catalogue import editing
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_STOCK, Author, Book, Tag
from shop.catalogue.names import Names, read_authors, read_tags

Value = TypeVar("Value")

COLUMNS = ["title", "isbn", "year", "language", "description", "price", "stock", "is_listed"]


def _list_field(label: Any) -> forms.CharField:
    widget = forms.TextInput({"class": "vLargeTextField"})
    help_text = _("Separate them with semicolons. New ones are added as needed.")
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class BookForm(forms.ModelForm[Book]):
    author_names = _list_field(_("Authors"))
    tag_names = _list_field(_("Tags"))
    isbn = forms.CharField(label=_("ISBN"), required=False)
    stock = forms.IntegerField(label=_("Stock"), min_value=0, max_value=MAX_STOCK, initial=0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The form remembers what it showed, so an untouched field undoes no sale or import.
        for field in self.fields.values():
            field.show_hidden_initial = True
        if self.instance.pk:
            credits = self.instance.credits.select_related("author")
            self.initial["author_names"] = "; ".join(credit.author.name for credit in credits)
            self.initial["tag_names"] = "; ".join(map(str, self.instance.tags.order_by("slug")))

    def clean_author_names(self) -> Names:
        return self._read("author_names", read_authors)

    def clean_tag_names(self) -> Names:
        return self._read("tag_names", read_tags)

    def clean_isbn(self) -> str:
        return self._read("isbn", read_isbn) if self.cleaned_data["isbn"] else ""

    def _read(self, name: str, reader: Callable[[str], Value]) -> Value:
        try:
            return reader(self.cleaned_data[name])
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem


@admin.register(Book)
class BookAdmin(admin.ModelAdmin[Book]):
    form = BookForm
    fields = ["sku", "title", "author_names", "tag_names", *COLUMNS[1:]]
    list_display = ["title", "byline", "sku", "price", "stock", "is_listed", "added_at"]
    list_filter = ["is_listed"]
    search_fields = ["title", "byline", "=sku", "=isbn"]

    def get_readonly_fields(self, request: HttpRequest, obj: Book | None = None) -> list[str]:
        return ["sku"] if obj else []  # Addresses and imports know a book by it.

    def get_fields(self, request: HttpRequest, obj: Book | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return ["sku", "byline", "tags", *COLUMNS]  # Read-only pages show model fields alone.
        return super().get_fields(request, obj)

    def save_model(self, request: HttpRequest, obj: Book, form: BookForm, change: bool) -> None:
        data = form.cleaned_data
        values = {name: data[name] for name in COLUMNS if not change or name in form.changed_data}
        authors, tags = (
            data[name] if name in form.changed_data else None
            for name in ("author_names", "tag_names")
        )
        edit = editing.Edit(obj.sku, values, authors, tags)
        obj.pk = editing.save_books([edit])[0].book.pk

    def delete_model(self, request: HttpRequest, obj: Book) -> None:
        editing.delete_books([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> None:
        editing.delete_books(list(queryset.values_list("pk", flat=True)))


class CountsBooks(admin.ModelAdmin[Any]):
    """Authors and tags are added from a book's own page."""

    list_display = ["name", "book_count"]
    search_fields = ["name"]
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request).annotate(book_count=Count("books"))
        return rows

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.display(description=_("books"), ordering="book_count")
    def book_count(self, row: Any) -> int:
        return int(row.book_count)


@admin.register(Author)
class AuthorAdmin(NoEditing, CountsBooks):
    pass


@admin.register(Tag)
class TagAdmin(CountsBooks):
    readonly_fields = ["slug"]

    def delete_model(self, request: HttpRequest, obj: Tag) -> None:
        editing.delete_tags([obj.slug])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Tag]) -> None:
        editing.delete_tags([tag.slug for tag in queryset])
