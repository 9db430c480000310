"""The scheduled task of shelves."""

from celery import shared_task

from shop.reader.models import Place
from social.shelves import services

BATCH = 1000


@shared_task(ignore_result=True)
def shelve_finished_books() -> None:
    """Catches up on the books whose `book_finished` signal was missed."""
    missed = Place.objects.filter(awaits_shelving=True).select_related("member").order_by("pk")
    for place in missed[:BATCH]:
        services.shelve_finished(place.member, place.book_id)
