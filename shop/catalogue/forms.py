"""The admin's forms for a book and for a label."""

import re
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django import forms
from django.core.validators import MaxLengthValidator
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from core.db import atomic_write
from core.errors import Invalid, Refusal
from core.text import digest
from core.uploads import Upload
from shop.catalogue import services
from shop.catalogue.edits import Edit, compare_edits
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_DESCRIPTION, MAX_STOCK, Book
from shop.catalogue.names import Names, read_authors, read_name, read_tags
from shop.chapters.queries import buyers_need_file, copies_of
from shop.storefront.forms import PictureField, fit_to_currency
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details

Value = TypeVar("Value")

PRICES = ["price", "ebook_price"]
COLUMNS = [
    *("title", "series_position", "isbn", "year", "language", "description"),
    *(*PRICES, "stock", "is_listed"),
]
NAMES = ["author_names", "tag_names", "series_name", "publisher_name"]
REPEAT_WITHIN = timedelta(hours=1)
FILE_WITHHELD = _(
    "The file may hold unpublished chapters, so buyers get it once they are published."
)


def _names_field(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.TextInput({"class": "vLargeTextField" if help_text else "vTextField"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class BookForm(forms.ModelForm[Book]):
    _list_help = _("Separate them with semicolons. New ones are added as needed.")

    author_names = _names_field(_("Authors"), _list_help)
    tag_names = _names_field(_("Tags"), _list_help)
    series_name = _names_field(_("Series"))
    publisher_name = _names_field(_("Publisher"))
    isbn = forms.CharField(label=_("ISBN"), required=False)
    stock = forms.IntegerField(label=_("Stock"), min_value=0, max_value=MAX_STOCK, initial=0)
    cover_upload = PictureField(_("Cover"))
    ebook_upload = forms.FileField(
        label=_("E-book file"),
        required=False,
        widget=Upload({"accept": ".epub,.pdf"}),
        help_text=format_lazy(
            _("EPUB or PDF, of up to {size} MB. Only its buyers can download it."),
            size=services.MAX_EBOOK_MEGABYTES,
        ),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The key identifies this rendering of the form, so that its stock change counts once.
        self.key = self.data.get("key") or secrets.token_hex(16)
        currency = shop_details().currency
        for name in self.fields.keys() & PRICES:
            fit_to_currency(self.fields[name], currency)
            if (price := getattr(self.instance, name)) is not None:
                self.initial[name] = round_money(price, currency)
        if self.instance.pk:
            self._fill_in(self.instance)
        elif "sku" in self.fields:
            self.fields["sku"].help_text = _(
                "Your own code for the book. It is part of its URL, and cannot be changed."
            )

    def _fill_in(self, book: Book) -> None:
        credits = book.credits.select_related("author")
        self.initial.update(
            author_names="; ".join(credit.author.name for credit in credits),
            tag_names="; ".join(map(str, book.tags.order_by("slug"))),
            series_name=str(book.series or ""),
            series_position=book.series_number,
            publisher_name=str(book.publisher or ""),
        )
        fields: dict[str, Any] = self.fields
        fields["cover_upload"].show(book.cover_picture)
        fields["ebook_upload"].widget.present = _describe_ebook(book)

    def clean_author_names(self) -> Names:
        return self._read("author_names", read_authors)

    def clean_tag_names(self) -> Names:
        return self._read("tag_names", read_tags)

    def clean_series_name(self) -> Names:
        return self._read("series_name", read_name)

    def clean_publisher_name(self) -> Names:
        return self._read("publisher_name", read_name)

    def clean_description(self) -> str:
        text: str = self.cleaned_data["description"]
        # A stored description that is too long must not block changes to other fields.
        if "description" in self.changed_data:
            MaxLengthValidator(MAX_DESCRIPTION)(text)
        return text

    def clean_isbn(self) -> str:
        return self._read("isbn", read_isbn) if self.cleaned_data["isbn"] else ""

    def clean_ebook_upload(self) -> Any:
        upload = self.cleaned_data["ebook_upload"]
        if upload:
            self._read("ebook_upload", services.ebook_suffix)
        elif upload is False and buyers_need_file(self.instance):
            raise forms.ValidationError(
                _("Buyers still download this file. To stop selling it, empty the e-book price.")
            )
        return upload

    def _read(self, name: str, reader: Callable[[Any], Value]) -> Value:
        try:
            return reader(self.cleaned_data[name])
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem

    def validate_unique(self) -> None:
        """Submitting the same new book twice is not a duplicate SKU."""
        if not (self.instance.pk or self.errors):
            (change,) = compare_edits([self._edit()])
            if not change and change.book.added_at > timezone.now() - REPEAT_WITHIN:
                return
        super().validate_unique()

    def _edit(self) -> Edit:
        changed = self.changed_data if self.instance.pk else self.cleaned_data
        data = {name: self.cleaned_data[name] for name in changed}
        values = {name: data[name] for name in COLUMNS if name in data}
        return Edit(self.instance.sku, values, *(data.get(name) for name in NAMES))

    @atomic_write
    def save_book(self) -> Book:
        """Writes only the changed fields. The stock changes by as much as its figure was edited."""
        data, edit, shown = self.cleaned_data, self._edit(), self.data.get("initial-stock", "")
        if self.instance.pk and "stock" in edit.values and re.fullmatch("[0-9]{1,10}", shown):
            edit.values["stock"] = services.record_stock_edit(
                self.instance, shown=int(shown), typed=data["stock"], key=digest(self.key)
            )
        book = services.save_books([edit])[0].book
        if (cover := data["cover_upload"]) is not None:
            services.set_cover(book, cover or None)
        if (ebook := data["ebook_upload"]) is not None:
            services.set_ebook(book, ebook or None)
        return book


def _describe_ebook(book: Book) -> str:
    if not (file := book.ebook_file):
        return ""
    if not file.storage.exists(file.name or ""):
        return str(_("The file is missing. Upload it again."))
    size, copy = f"{book.ebook_kind}, {filesizeformat(file.size)}", copies_of([book.pk])[book.pk]
    if copy.withheld:
        return f"{size}. {FILE_WITHHELD}"
    if not (copy.gives_file or copy.original_kind):
        return (
            f"{size}. {_('It differs from the chapters, so buyers get an EPUB built from those.')}"
        )
    return size


class LabelForm(forms.ModelForm[Any]):
    def clean_name(self) -> str:
        try:
            return services.check_label_name(self.instance, self.cleaned_data["name"])[1]
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
