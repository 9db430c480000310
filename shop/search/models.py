"""The journal of catalogue changes, synonyms, and what autocomplete learns from searches."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField

MAX_QUERY_LENGTH = 200
MAX_PHRASE = 80


class Revision(models.Model):
    """One write to the catalogue. Each process reads these to update its search index."""

    number = models.PositiveBigIntegerField(primary_key=True)
    # After a database is restored, a number can be used again. The token tells the two apart.
    token = models.CharField(max_length=16)
    made_at = models.DateTimeField(auto_now_add=True)
    books = models.JSONField(default=list, help_text="Books whose words or tags changed.")
    figures = models.JSONField(default=list, help_text="Books that only sort differently.")
    tags = models.JSONField(default=list, help_text="Slugs of tags renamed or deleted.")

    def __str__(self) -> str:
        return str(self.number)


class PastSearch(models.Model):
    """One of a member's own searches, shown to nobody else."""

    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = models.CharField(max_length=MAX_QUERY_LENGTH)
    searched_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name_plural = "past searches"

    def __str__(self) -> str:
        return self.text


class Phrase(models.Model):
    """How much something is searched for. Its words are stored only once they may be shared."""

    digest = ExactCharField(max_length=32, unique=True)
    searchers = models.JSONField(default=dict)  # The hour of each pseudonym's latest search.
    weight = models.FloatField(default=0, db_index=True)
    text = models.CharField(max_length=MAX_PHRASE, blank=True)
    key = ExactCharField(max_length=MAX_PHRASE, blank=True, db_index=True)
    reviewed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.text or self.digest


class Choice(models.Model):
    """How often a book is opened after a search. The search's words are never stored."""

    digest = ExactCharField(max_length=32)  # As a phrase's.
    book_id = models.BigIntegerField()  # No foreign key: a book that is gone is in no result.
    searchers = models.JSONField(default=dict)
    weight = models.FloatField(default=0, db_index=True)
    # The hour until which enough people count for it to affect everyone, or else 0.
    shared_until = models.PositiveIntegerField(default=0, db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["digest", "book_id"], name="one_choice_per_book")
        ]

    def __str__(self) -> str:
        return f"{self.digest}: {self.book_id}"


class Synonym(models.Model):
    text = models.CharField(_("when shoppers type"), max_length=MAX_QUERY_LENGTH)
    meaning = models.CharField(
        _("also look for"),
        max_length=MAX_QUERY_LENGTH,
        help_text=_("Words of a title, author, series or tag. A book needs all of them."),
    )

    class Meta:
        verbose_name = _("search synonym")
        verbose_name_plural = _("search synonyms")

    def __str__(self) -> str:
        return f"{self.text} → {self.meaning}"
