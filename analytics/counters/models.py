from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from analytics.counters.spans import Span
from core.db import ExactCharField

MAX_PATH = 250
MAX_SEARCH = 200


class Kind(models.TextChoices):
    BOOK = "book", _("Books")
    PAGE = "page", _("Pages")


class CountedPage(models.Model):
    """Gives a page the number by which tallies know it."""

    path = ExactCharField(max_length=MAX_PATH, unique=True)

    def __str__(self) -> str:
        return self.path


class Tally(models.Model):
    """The views of all books, or of all pages, in one period."""

    kind = models.CharField(max_length=4, choices=Kind)
    span = models.CharField(max_length=5, choices=Span)
    # The period's first day in the shop's time zone, and for an hour its start in Unix time.
    day = models.DateField()
    hour = models.BigIntegerField(default=0)
    raw = models.PositiveBigIntegerField(default=0)
    unique = models.PositiveBigIntegerField(default=0)
    # See `packing`. Null in an hour past RAW_DAYS, and in a longer period not yet rolled up.
    each = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "span", "day", "hour"], name="one_tally")
        ]

    def __str__(self) -> str:
        return f"{self.kind}, {self.span} of {self.day}"


class SavedBatch(models.Model):
    """Written in the transaction that adds a batch of counts, so that none is added twice."""

    token = models.CharField(max_length=32, unique=True)
    saved_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.token


class MissedSearch(models.Model):
    """Words that found no book, on one day in the shop's time zone."""

    day = models.DateField()
    text = ExactCharField(max_length=MAX_SEARCH)
    raw = models.PositiveIntegerField(default=0)
    unique = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "text"], name="one_miss_a_day")]

    def __str__(self) -> str:
        return self.text


class Taste(models.Model):
    """What a member has looked at. Read and written through `analytics.taste`."""

    member = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    # Pairs of tag id and weight, as they stood at `weighed_at`, in Unix time.
    weights = models.JSONField(default=list)
    weighed_at = models.FloatField(default=0)
    # The latest views, newest first, each as "DAY BOOK".
    recent = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.member)
