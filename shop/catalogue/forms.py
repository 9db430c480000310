"""The admin's forms for a book, an edition and a label."""

import re
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django import forms
from django.core.validators import MaxLengthValidator, MaxValueValidator
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Invalid, Refusal
from core.forms import ChangesOnly
from core.text import digest, tidy
from core.uploads import Upload
from shop.catalogue import services
from shop.catalogue.edits import EDITION_FIELDS, NAME_FIELDS, Edit, compare_edits
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import MAX_DESCRIPTION, MAX_STOCK, Book, Edition, EditionFormat, Reason
from shop.catalogue.names import Names, read_authors, read_name, read_tags, with_role
from shop.catalogue.queries import editions_of
from shop.chapters.queries import buyers_need_file, copies_of
from shop.storefront.forms import PictureField, fit_to_currency
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details

Value = TypeVar("Value")

PRICES = ["price", "ebook_price", "sale_price"]
COLUMNS = [
    *("title", "series_position", "isbn", "year", "language", "description"),
    *("price", "ebook_price", "stock", "is_listed"),
]
NAMES = ["author_names", "tag_names", "series_name", "publisher_name"]
REPEAT_WITHIN = timedelta(hours=1)
FILE_WITHHELD = _(
    "The file may hold unpublished chapters, so buyers get it once they are published."
)


def _names_field(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.TextInput({"class": "vLargeTextField" if help_text else "vTextField"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def _price_field(label: Any, help_text: Any) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=0,
        max_digits=12,
        decimal_places=2,
    )


class StockForm(forms.ModelForm[Any]):
    """For the forms that set an edition's prices and stock."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The key identifies this rendering of the form, so that its stock change counts once.
        self.key = self.data.get("key") or secrets.token_hex(16)
        self.fill_in()
        currency = shop_details().currency
        for name in self.fields.keys() & PRICES:
            fit_to_currency(self.fields[name], currency)
            if (price := self.initial.get(name)) is not None:
                self.initial[name] = round_money(price, currency)
        if "stock" in self.fields:
            self.fields["stock"].validators.append(MaxValueValidator(MAX_STOCK))

    def fill_in(self) -> None:
        """Sets the initial values that the instance does not give."""

    def clean_isbn(self) -> str:
        return self._read("isbn", read_isbn) if self.cleaned_data["isbn"] else ""

    def _read(self, name: str, reader: Callable[[Any], Value]) -> Value:
        try:
            return reader(self.cleaned_data[name])
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem

    def apply_stock_edit(self, edit: Edit, edition: Edition | None) -> None:
        """The stock changes by as much as its figure was edited, so sales made meanwhile stand."""
        shown = self.data.get(self.add_initial_prefix("stock"), "")
        if edition and edition.pk and "stock" in edit.values and re.fullmatch("[0-9]{1,10}", shown):
            edit.values["stock"] = services.record_stock_edit(
                edition, shown=int(shown), typed=edit.values["stock"], key=digest(self.key)
            )


def is_sku_taken(sku: str) -> bool:
    return Edition.objects.filter(sku=sku).exists() or Book.objects.filter(sku=sku).exists()


def only_print_edition(book: Book) -> Edition | None:
    """A book's form has the price and stock of this edition. With several, it has none."""
    printed = [edition for edition in editions_of(book) if not edition.is_ebook]
    return printed[0] if len(printed) == 1 else None


class BookForm(StockForm):
    _list_help = _("Separate them with semicolons. New ones are added as needed.")

    author_names = _names_field(
        _("Authors"),
        _("Separate them with semicolons. A role goes in brackets: Ann Lee (translator)."),
    )
    tag_names = _names_field(_("Tags"), _list_help)
    series_name = _names_field(_("Series"))
    publisher_name = _names_field(_("Publisher"))
    isbn = forms.CharField(label=_("ISBN"), required=False)
    price = _price_field(_("Price"), _("A book without a price is listed but not for sale."))
    ebook_price = _price_field(
        _("E-book price"), _("The e-book is for sale once it has a price, and a file or chapters.")
    )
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

    def fill_in(self) -> None:
        self.edition: Edition | None = None
        if self.instance.pk:
            self._fill_in(self.instance)
        elif "sku" in self.fields:
            self.fields["sku"].help_text = _(
                "Your own code for the book. It is part of its URL, and cannot be changed."
            )

    def _fill_in(self, book: Book) -> None:
        credits, self.edition = book.credits.select_related("author"), only_print_edition(book)
        for name in ("price", "stock", "isbn"):
            if self.edition:
                self.initial[name] = getattr(self.edition, name)
            else:
                self.fields.pop(name, None)
        ebook = book.editions.filter(format=EditionFormat.EBOOK).first()
        self.initial.update(
            ebook_price=ebook and ebook.price,
            author_names="; ".join(with_role(each.author.name, each.role) for each in credits),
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

    def clean_ebook_upload(self) -> Any:
        upload = self.cleaned_data["ebook_upload"]
        if upload:
            self._read("ebook_upload", services.ebook_suffix)
        elif upload is False and buyers_need_file(self.instance):
            raise forms.ValidationError(
                _("Buyers still download this file. To stop selling it, empty the e-book price.")
            )
        return upload

    def validate_unique(self) -> None:
        """Submitting the same new book twice is not a duplicate SKU."""
        if not (self.instance.pk or self.errors):
            (change,) = compare_edits([self._edit()])
            is_repeat = not change and change.book.added_at > timezone.now() - REPEAT_WITHIN
            if not is_repeat and is_sku_taken(self.instance.sku):
                self.add_error("sku", self.instance.unique_error_message(Book, ["sku"]))

    def _edit(self) -> Edit:
        changed = self.changed_data if self.instance.pk else self.cleaned_data
        data = {name: self.cleaned_data[name] for name in changed}
        values = {name: data[name] for name in COLUMNS if name in data}
        names: dict[str, Any] = dict(zip(NAME_FIELDS, map(data.get, NAMES), strict=True))
        return Edit((self.edition or self.instance).sku, values, **names, book_id=self.instance.pk)

    @atomic_write
    def save_book(self, by: Member) -> Book:
        """Writes only the changed fields."""
        data, edit = self.cleaned_data, self._edit()
        self.apply_stock_edit(edit, self.edition)
        book = services.save_books([edit], by=by)[0].book
        if (cover := data["cover_upload"]) is not None:
            services.set_cover(book, cover or None)
        if (ebook := data["ebook_upload"]) is not None:
            services.set_ebook(book, ebook or None)
        return book


class EditionForm(StockForm):
    """On an edition's own page, and with fewer fields as a row of their list."""

    isbn = forms.CharField(label=_("ISBN"), required=False)
    cover_upload = PictureField(_("Its own cover"))
    reason = forms.ChoiceField(
        label=_("Why the stock changes"),
        choices=[(each, each.label) for each in (Reason.COUNT, Reason.DELIVERY, Reason.DAMAGE)],
        initial=Reason.COUNT.value,
        required=False,
    )
    stock_note = forms.CharField(label=_("Note for the ledger"), max_length=200, required=False)

    def fill_in(self) -> None:
        fields: dict[str, Any] = self.fields
        if "cover_upload" in fields:
            fields["cover_upload"].show(self.instance.cover_picture)
        if "book" in fields:
            fields["book"].queryset = Book.objects.unmerged()
        if "stock" in fields and self.instance.is_ebook:
            fields["stock"].disabled = True

    def clean_note(self) -> str:
        return tidy(self.cleaned_data["note"])

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        price, sale_price = data.get("price", self.instance.price), data.get("sale_price")
        if sale_price is not None and (price is None or sale_price >= price):
            self.add_error("sale_price", _("A sale price is lower than the price."))
        if (
            data.get("sale_from")
            and data.get("sale_until")
            and data["sale_until"] < data["sale_from"]
        ):
            self.add_error("sale_until", _("The last day comes before the first."))

    def validate_unique(self) -> None:
        """Tries the edit out. Submitting the same new edition twice is not a duplicate SKU."""
        if self.errors:
            return
        try:
            (change,) = compare_edits([self._edit()])
        except Refusal as refusal:
            self.add_error(None, str(refusal))
            return
        if not self.instance.pk and change and is_sku_taken(self.instance.sku):
            self.add_error("sku", self.instance.unique_error_message(Edition, ["sku"]))

    def _edit(self) -> Edit:
        changed = self.changed_data if self.instance.pk else self.cleaned_data
        values = {
            name: self.cleaned_data[name] for name in changed if name in EDITION_FIELDS - {"sku"}
        }
        book_id = None if self.instance.pk else self.instance.book_id
        return Edit(self.instance.sku, values, book_id=book_id)

    @atomic_write
    def save_edition(self, by: Member) -> Edition:
        data, edit = self.cleaned_data, self._edit()
        self.apply_stock_edit(edit, self.instance)
        why = {
            "reason": data.get("reason") or Reason.COUNT,
            "note": tidy(data.get("stock_note", "")),
        }
        edition = services.save_books([edit], by=by, **why)[0].edition
        assert edition
        if (cover := data.get("cover_upload")) is not None:
            services.set_edition_cover(edition, cover or None)
        return edition


class EditionRowForm(ChangesOnly, EditionForm):
    isbn = cover_upload = reason = stock_note = None  # type: ignore[assignment]

    def fill_in(self) -> None:
        super().fill_in()
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = f"{field.label}: {self.instance.sku}"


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
