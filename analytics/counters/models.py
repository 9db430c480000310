"""Saved view counts, searches that found nothing, and members' tastes."""

from datetime import date, timedelta

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField
from shop.catalogue.models import Book

MAX_PATH = 250
MAX_SEARCH = 200


class DailyViews(models.Model):
    """How many people looked at a book on one day in the shop's time zone."""

    day = models.DateField(_("day"))
    book = models.ForeignKey(Book, models.CASCADE, related_name="daily_views")
    views = models.PositiveIntegerField(_("views"))

    class Meta:
        verbose_name = verbose_name_plural = _("daily views")
        constraints = [models.UniqueConstraint(fields=["day", "book"], name="one_count_a_day")]

    def __str__(self) -> str:
        return f"{self.day}: {self.book}"


class Kind(models.TextChoices):
    BOOK = "book", _("Books")
    PAGE = "page", _("Pages")


class Span(models.TextChoices):
    """The length of a tally's period. A week begins on Monday."""

    HOUR = "hour", _("Hour")
    DAY = "day", _("Day")
    WEEK = "week", _("Week")
    MONTH = "month", _("Month")
    YEAR = "year", _("Year")

    def first_day(self, day: date) -> date:
        """The first day of the period that holds `day`."""
        if self == Span.YEAR:
            return day.replace(month=1, day=1)
        if self == Span.MONTH:
            return day.replace(day=1)
        return day - timedelta(days=day.weekday()) if self == Span.WEEK else day

    def last_day(self, day: date) -> date:
        longest = {Span.YEAR: 366, Span.MONTH: 31, Span.WEEK: 7}.get(self, 1)
        in_next_period = self.first_day(day) + timedelta(days=longest)
        return self.first_day(in_next_period) - timedelta(days=1)


class CountedPage(models.Model):
    """Gives a path the id that tallies store."""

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
    # Every view, and the views that remain when a viewer counts once a day.
    raw = models.PositiveBigIntegerField(default=0)
    unique = models.PositiveBigIntegerField(default=0)
    # The same for each book or page; see `tallies.pack`. It is null in an hour older than
    # RAW_DAYS, and in a week, month or year that has not been rolled up yet.
    breakdown = models.BinaryField(null=True)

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
    """What a member has looked at. Read and written through `analytics.counters.taste`."""

    member = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    # Pairs of tag id and weight, as they stood at `weighed_at`, in Unix time.
    weights = models.JSONField(default=list)
    weighed_at = models.FloatField(default=0)
    # The latest views, newest first, each as "DAY BOOK".
    recent = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.member)
