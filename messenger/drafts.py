"""A message before it is sent, and the limits on it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import digest
from shop.models import Book

MAX_LENGTH = 10_000


@dataclass(frozen=True)
class Draft:
    text: str
    # The sender's own name for it: the same key again sends nothing new.
    key: str
    book_sku: str = ""
    is_event: bool = False

    @property
    def key_digest(self) -> str:
        return digest(self.key)

    def check(self) -> None:
        if not self.text.strip() and not self.book_sku:
            raise Invalid(_("Write something first."))
        if len(self.text) > MAX_LENGTH:
            raise Invalid(
                _("A message holds at most %(limit)d characters.") % {"limit": MAX_LENGTH}
            )
        try:
            (self.text + self.book_sku).encode()
        except UnicodeEncodeError as error:
            raise Invalid(_("The text holds half of a character (a lone surrogate).")) from error

    def check_book(self) -> None:
        if not self.book_sku:
            return
        listed = Book.objects.listed().filter(sku=self.book_sku).values_list("sku", flat=True)
        if self.book_sku not in listed:
            raise Invalid(_("The shop has no such book."))
