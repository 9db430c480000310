"""A member's place in a book."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from shop.catalogue.models import Book
from shop.chapters.models import Chapter


class Place(models.Model):
    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="places")
    book = models.ForeignKey(Book, models.CASCADE, related_name="places")
    chapter = models.ForeignKey(Chapter, models.SET_NULL, null=True, related_name="+")
    paragraph = models.PositiveIntegerField(default=1)
    # The share of the chapter that has been read, from 0. It is 1 only at the very end.
    share = models.FloatField(default=0)
    read_at = models.DateTimeField()
    # When the member last reached the end of the book. Reading the book again does not clear it.
    finished_at = models.DateTimeField(null=True)
    # The browser tab that saved it. That tab may overwrite it without asking the reader.
    tab = models.CharField(max_length=32, blank=True)

    # These find the place again after the book has changed. `passage` holds the beginnings of
    # the paragraph and its two neighbours.
    position = models.PositiveIntegerField()
    chapter_changed_at = models.DateTimeField()
    passage = models.JSONField(default=list)

    # `is_finished` and `percent` need these annotations, which `queries.places_by_book` adds.
    words_before: int
    words_after: int

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "book"], name="one_place_per_book")
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.book}"

    @property
    def url(self) -> str:
        return reverse("shop:read", args=[self.book.sku])

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None and not self.words_after

    @property
    def percent(self) -> int:
        """The share of the published words that has been read. It is 100 only at the end."""
        if self.is_finished or (self.share == 1 and not self.words_after):
            return 100
        words = self.chapter.words if self.chapter else 0
        whole = self.words_before + words + self.words_after
        return min(99, int(100 * (self.words_before + self.share * words) / max(whole, 1)))
