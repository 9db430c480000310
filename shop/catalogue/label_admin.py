"""The admin of authors, series, publishers and tags. They are added from a book's own page."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from core.admin import SavesChanges, admin_page
from core.db import count_of
from core.errors import Refusal
from shop.catalogue import editing, renaming
from shop.catalogue.models import Author, Book, Credit, Publisher, Series, Tag, Tagging

MAX_MERGED = 50


class NameForm(forms.ModelForm[Any]):
    def clean_name(self) -> str:
        try:
            return renaming.check_name(self.instance, self.cleaned_data["name"])[1]
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class LabelAdmin(SavesChanges):
    form = NameForm
    fields = ["name"]
    list_display = ["name", "book_count"]
    search_fields = ["name"]
    ordering = ["key"]
    show_full_result_count = False
    actions = ["merge"]

    # The table with a row for each of its books, and the book's own name for the relation.
    links: Any = Book
    on_book: str

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # A subquery counts for the rows that are shown; a join would count for all.
        links = self.links.objects.filter(**{str(self.opts.model_name): OuterRef("pk")})
        rows: QuerySet[Any] = super().get_queryset(request).annotate(book_count=count_of(links))
        return rows

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: NameForm, change: bool) -> None:
        if form.has_changed():
            renaming.rename(obj, form.cleaned_data["name"])

    @admin.display(description=_("books"), ordering="book_count")
    def book_count(self, row: Any) -> str:
        books = f"{reverse('admin:shop_book_changelist')}?{self.on_book}={row.pk}"
        return format_html('<a href="{}">{}</a>', books, row.book_count)

    @admin.action(description=_("Merge selected %(verbose_name_plural)s"), permissions=["change"])
    def merge(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse | None:
        rows = sorted(queryset[: MAX_MERGED + 1], key=lambda row: -row.book_count)
        if not 2 <= len(rows) <= MAX_MERGED:
            messages.error(request, _("Select from 2 to %d to merge.") % MAX_MERGED)
            return None
        if kept := next((row for row in rows if str(row.pk) == request.POST.get("keep")), None):
            renaming.merge(kept, [row.pk for row in rows])
            merged = ", ".join(row.name for row in rows if row != kept)
            self.log_change(request, kept, _("Merged with %s.") % merged)
            messages.success(request, _("Merged into “%s”.") % kept)
            return None
        return admin_page(
            request, "admin/shop/merge.html", title=_("Merge"), opts=self.opts, rows=rows
        )


@admin.register(Author)
class AuthorAdmin(LabelAdmin):
    links, on_book = Credit, "authors"


@admin.register(Series)
class SeriesAdmin(LabelAdmin):
    on_book = "series"


@admin.register(Publisher)
class PublisherAdmin(LabelAdmin):
    on_book = "publisher"


@admin.register(Tag)
class TagAdmin(LabelAdmin):
    links, on_book = Tagging, "tags"
    fields = ["name", "slug"]
    readonly_fields = ["slug"]
    ordering = ["slug"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list a row for each tagged book."""
        names = [tag.name for tag in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Tag) -> None:
        editing.delete_tags([obj.slug])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Tag]) -> None:
        editing.delete_tags([tag.slug for tag in queryset])
