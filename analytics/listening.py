"""Reading a chapter counts as a view of its book."""

from django.dispatch import receiver
from django.http import HttpRequest

from analytics.counting import count_view
from analytics.viewers import page_viewer
from shop.models import Book
from shop.reading.signals import chapter_opened


@receiver(chapter_opened)
def count_reader(request: HttpRequest, book: Book, **_signal: object) -> None:
    count_view(book, page_viewer(request))
