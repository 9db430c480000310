"""A member's place in a book, the furthest they have been, and what else is tied to its text."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from shop.catalogue.models import Book
from shop.chapters.models import Chapter

END = 1_000_000_000  # As a paragraph's number: the end of the chapter, and so the whole of it.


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
        is_story = not (self.chapter and self.chapter.is_matter)
        if self.is_finished or (self.share == 1 and is_story and not self.words_after):
            return 100
        words = self.chapter.words if self.chapter else 0
        whole = self.words_before + words + self.words_after
        return min(99, int(100 * (self.words_before + self.share * words) / max(whole, 1)))


class Anchor(models.Model):
    """Something at a paragraph. `anchors.follow_corrections` keeps it there."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="+")
    # Empty once its text has left the book.
    chapter = models.ForeignKey(Chapter, models.SET_NULL, null=True, related_name="+")
    paragraph = models.PositiveIntegerField()
    # As in `Place`.
    chapter_changed_at = models.DateTimeField()
    passage = models.JSONField(default=list)

    class Meta:
        abstract = True

    def find_words_again(self, letters: list[str]) -> None:
        """For a kind that is at certain words, once its paragraph has been found."""


class Reach(Anchor):
    """The furthest that a member has read, here or on paper. Comments beyond it are hidden."""

    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="reaches")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["member", "book"], name="one_reach_per_book")
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.book}"

    @property
    def point(self) -> tuple[int, int]:
        """The chapter's position and the paragraph, to compare."""
        return (self.chapter.position, self.paragraph) if self.chapter else (0, 0)

    @property
    def chapters_finished(self) -> int:
        return self.point[0] - (self.paragraph != END)
