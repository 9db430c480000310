"""The signals that the reader sends."""

from django.dispatch import Signal

from core.outbox import Event
from shop.reader.models import Place

# Sent with `request` and `book` when a published chapter's text is shown to a reader.
chapter_opened = Signal()

# Each time that a member reaches the end of a book.
book_finished = Event("book_finished", Place)
