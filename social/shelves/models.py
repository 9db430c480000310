"""Shelves, the entries on them, and an entry's review."""

from decimal import Decimal

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.db import ExactCharField
from shop.catalogue.models import Book

MAX_SHELF_NAME = 80
MAX_REVIEW = 20_000
MAX_NOTE = 1000

LIKED_FROM_STARS = Decimal(4)
LIKED = Q(is_liked=True) | Q(rating__gte=LIKED_FROM_STARS)


class Status(models.TextChoices):
    WANTED = "want-to-read", _("Want to read")
    READING = "reading", _("Reading")
    READ = "read", _("Read")


class Audience(models.TextChoices):
    """From the widest to the narrowest."""

    EVERYONE = "everyone", _("Everyone")
    FOLLOWERS = "followers", _("My followers")
    ONLY_ME = "only-me", _("Only me")


def is_narrower(audience: str, than: str) -> bool:
    return Audience.values.index(audience) > Audience.values.index(than)


def narrowest(*audiences: str) -> str:
    return max(audiences, key=Audience.values.index)


def narrower_than(audience: str) -> list[str]:
    return Audience.values[Audience.values.index(audience) + 1 :]


def wider_than(audience: str) -> list[str]:
    return Audience.values[: Audience.values.index(audience)]


# The shelves that every member has. For each key, the name and the entries that are on it.
STANDARD_SHELVES = {
    "all": (_("All"), Q()),
    **{status.value: (status.label, Q(status=status)) for status in Status},
    "liked": (_("Liked"), Q(is_liked=True)),
    "reviewed": (_("Reviewed"), Q(review__isnull=False)),
}


class StandardShelf(models.Model):
    """The audience of one of a member's standard shelves. There is no row for Everyone."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="standard_shelves")
    key = models.CharField(max_length=12)
    audience = models.CharField(_("who sees it"), max_length=10, choices=Audience)

    class Meta:
        default_permissions = ()
        verbose_name = _("standard shelf")
        verbose_name_plural = _("standard shelves")
        constraints = [
            models.UniqueConstraint(fields=["member", "key"], name="one_standard_shelf_per_key")
        ]

    def __str__(self) -> str:
        return self.key


class Shelf(models.Model):
    """A shelf that a member made, in addition to the standard ones. It is also shown as a list."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="shelves")
    name = models.CharField(_("name"), max_length=MAX_SHELF_NAME)
    # The name, normalised so that every database agrees on which are the same.
    key = ExactCharField(max_length=160, editable=False)
    audience = models.CharField(
        _("who sees it"), max_length=10, choices=Audience, default=Audience.EVERYONE
    )

    description = models.TextField(
        _("introduction"), max_length=MAX_NOTE, blank=True, default="", db_default=""
    )
    # One of the shop's own lists, while its member is on the staff.
    is_featured = models.BooleanField(
        _("the shop’s list"), default=False, db_default=False, db_index=True
    )

    class Meta:
        permissions = [("feature_shelf", "Can make a shelf one of the shop's lists")]
        verbose_name = _("shelf")
        verbose_name_plural = _("shelves")
        constraints = [models.UniqueConstraint(fields=["member", "key"], name="one_shelf_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("social:list", args=[self.pk])


class Entry(models.Model):
    """One book in one member's library. Its audience holds for all of it, the review too."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="entries")
    book = models.ForeignKey(Book, models.CASCADE, related_name="entries")
    status = models.CharField(_("status"), max_length=12, choices=Status, blank=True)
    shelves = models.ManyToManyField(Shelf, through="ShelfItem", related_name="entries", blank=True)
    is_liked = models.BooleanField(_("liked"), default=False)
    # In quarters of a star, as StoryGraph has them.
    rating = models.DecimalField(_("rating"), max_digits=3, decimal_places=2, null=True, blank=True)
    audience = models.CharField(
        _("who sees it"), max_length=10, choices=Audience, default=Audience.EVERYONE
    )
    # What was chosen for this book alone. It still holds after a shelf is made more public.
    own_audience = models.CharField(
        max_length=10, choices=Audience, default=Audience.EVERYONE, db_default="everyone"
    )
    finished_on = models.DateField(_("finished"), null=True, blank=True)
    changed_at = models.DateTimeField(_("changed"), default=timezone.now, db_index=True)
    # Set when finishing a book in the reader shelves it, until the member decides whether to share.
    offered_at = models.DateTimeField(null=True, editable=False)
    # By the id of each merged book whose entry was joined with this one: what a split restores.
    before_merges = models.JSONField(null=True, editable=False)

    class Meta:
        verbose_name = _("shelved book")
        verbose_name_plural = _("shelved books")
        constraints = [
            models.UniqueConstraint(fields=["member", "book"], name="one_entry_per_book")
        ]
        indexes = [
            models.Index(fields=["member", "-changed_at"], name="entries_newest_first"),
            # Holds all that a book's average needs.
            models.Index(fields=["book", "rating", "audience", "member"], name="ratings_of_a_book"),
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.book}"


class ShelfItem(models.Model):
    """A book on a shelf. Whoever sees the entry sees the note."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="items")
    shelf = models.ForeignKey(Shelf, models.CASCADE, related_name="items")
    # Those without one follow, in the order in which they were added.
    position = models.PositiveIntegerField(null=True)
    note = models.TextField(_("note"), max_length=MAX_NOTE, blank=True, default="", db_default="")

    IN_ORDER = models.F("position").asc(nulls_last=True), "pk"

    class Meta:
        db_table = "social_entry_shelves"
        unique_together = [("entry", "shelf")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.shelf}: {self.entry.book}"


class Review(models.Model):
    """Part of an entry, with its audience. `social.reviews` writes and lists reviews."""

    entry = models.OneToOneField(Entry, models.CASCADE, related_name="review")
    # The entry's, repeated so that one index finds a book's newest reviews.
    book = models.ForeignKey(Book, models.CASCADE, related_name="+", editable=False)
    text = models.TextField(_("review"), max_length=MAX_REVIEW)
    has_spoilers = models.BooleanField(_("gives the story away"), default=False)
    written_at = models.DateTimeField(_("written"), default=timezone.now)

    class Meta:
        verbose_name = _("review")
        verbose_name_plural = _("reviews")
        indexes = [models.Index(fields=["book", "written_at"], name="reviews_of_a_book")]

    def __str__(self) -> str:
        return str(self.entry)

    def get_absolute_url(self) -> str:
        return reverse("social:review", args=[self.pk])


class Finish(models.Model):
    """Records that a book finished in the reader was shelved, so that this happens only once."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    book = models.ForeignKey(Book, models.CASCADE, related_name="+")

    class Meta:
        verbose_name_plural = _("finishes")
        constraints = [
            models.UniqueConstraint(fields=["member", "book"], name="one_finish_per_book")
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.book}"
