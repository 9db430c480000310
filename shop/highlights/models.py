"""Highlights, and shared passages."""

import secrets

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from rapidfuzz import fuzz

from core.db import ExactCharField
from shop.chapters.paragraphs import letters_of, nearest, offset_of, place_of
from shop.reader.models import Anchor

MIN_SIMILARITY = 70


class Highlight(Anchor):
    """Only its member ever sees it."""

    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="highlights")
    # In characters other than white space, from its first paragraph's start. It may run on into
    # later ones. The length is 0 if its words have left the chapter.
    start = models.PositiveIntegerField()
    length = models.PositiveIntegerField()
    # As the book had it then.
    text = models.TextField()
    note = models.TextField(blank=True)
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["member", "book", "chapter"], name="own_highlights")]

    def __str__(self) -> str:
        return f"{self.pk}"  # Not its text: the admin lists a member's rows to delete them.

    def find_words_again(self, letters: list[str]) -> None:
        whole, words = "".join(letters), letters_of(self.text)
        expected = offset_of(letters, self.paragraph)
        at, self.length = nearest(whole, words, expected + self.start), len(words)
        if at is None or (len(words) < 20 and place_of(letters, at)[0] != self.paragraph):
            around = whole[expected : offset_of(letters, self.paragraph + 1) + len(words)]
            match = fuzz.partial_ratio_alignment(words, around, score_cutoff=MIN_SIMILARITY)
            at = expected + match.dest_start if match else None
            self.length = match.dest_end - match.dest_start if match else 0
        if at is not None:
            self.paragraph, self.start = place_of(letters, at)


def new_key() -> str:
    return secrets.token_urlsafe(9)


class SharedPassage(Anchor):
    """Anyone with its address may read it. It does not say who shared it."""

    member = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="shared_passages"
    )
    key = ExactCharField(max_length=12, unique=True, default=new_key)
    text = models.TextField()
    # It still counts towards its member's limit, or a book could be published piece by piece.
    is_withdrawn = models.BooleanField(default=False)
    shared_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("shop:passage", args=[self.key])

    def find_words_again(self, letters: list[str]) -> None:
        """What the shop has taken out of the book does not stay public."""
        self.is_withdrawn |= letters_of(self.text) not in "".join(letters)
