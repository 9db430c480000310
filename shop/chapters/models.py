"""A book's chapters and their pictures. Write them through `services`."""

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField
from core.text import digest
from shop.catalogue.models import Book, private_files


class Manuscript(models.Model):
    """The options of a book's chapters. It is created with the book's first chapter."""

    book = models.OneToOneField(Book, models.CASCADE, primary_key=True, related_name="manuscript")
    free_chapters = models.PositiveIntegerField(
        _("free chapters"),
        null=True,
        blank=True,
        default=1,
        help_text=_("This many are free, from the first. Leave it empty if all are."),
    )
    is_serial = models.BooleanField(
        _("a serial"), default=False, help_text=_("More chapters are to come.")
    )
    is_right_to_left = models.BooleanField(_("written right to left"), default=False)
    allows_comments = models.BooleanField(
        _("open for comments"),
        default=True,
        db_default=True,
        help_text=_("If not, those already written stay."),
    )
    # True if the e-book file holds exactly the chapters that are `in_file`, as they are now.
    matches_file = models.BooleanField(default=False, editable=False)
    # The highest number that a chapter has had, so that no URL is used twice.
    last_number = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        verbose_name = _("book with chapters")
        verbose_name_plural = _("books with chapters")

    def __str__(self) -> str:
        return str(self.book)

    def is_free(self, position: int) -> bool:
        """Drafts count too, so that withdrawing a chapter never makes a paid one free."""
        return self.free_chapters is None or position <= self.free_chapters


class State(models.TextChoices):
    DRAFT = "draft", _("Draft")
    SCHEDULED = "scheduled", _("Scheduled")
    PUBLISHED = "published", _("Published")


class ChapterQuerySet(models.QuerySet["Chapter"]):
    def published(self) -> "ChapterQuerySet":
        return self.filter(publish_at__lte=timezone.now())

    def free(self) -> "ChapterQuerySet":
        """The query form of `Manuscript.is_free`."""
        within = models.Q(position__lte=models.F("manuscript__free_chapters"))
        return self.filter(models.Q(manuscript__free_chapters=None) | within)

    def without_text(self) -> "ChapterQuerySet":
        return self.defer("html", "markdown")


class Chapter(models.Model):
    manuscript = models.ForeignKey(Manuscript, models.CASCADE, related_name="chapters")
    # `number` is in the URL and never changes. `position` counts from 1 in reading order.
    number = models.PositiveIntegerField(editable=False)
    position = models.PositiveIntegerField(_("position"))
    title = models.CharField(_("title"), max_length=300)
    # Sanitised HTML with numbered paragraphs. Its links are relative to the chapter's page.
    html = models.TextField(editable=False)
    markdown = models.TextField(_("text"), blank=True)
    # The path in the EPUB that it came from. It helps to match it in a corrected file.
    source = ExactCharField(max_length=500, blank=True, editable=False)
    # Its title in that EPUB. It is set only when the title is changed in the admin.
    source_title = models.CharField(max_length=300, blank=True, editable=False)
    # True if the e-book file may hold it. That file is withheld while this is unpublished.
    in_file = models.BooleanField(default=False, editable=False)
    # "KEY:VERSION": the form that created it and the version it saved, to recognise a repeat.
    submission = ExactCharField(max_length=129, blank=True, editable=False)
    # Front or back matter, such as a licence. A book is finished without it.
    is_matter = models.BooleanField(default=False, db_default=False, editable=False)
    words = models.PositiveIntegerField(_("words"), default=0, editable=False)
    paragraphs = models.PositiveIntegerField(default=0, editable=False)
    changed_at = models.DateTimeField(_("changed"), default=timezone.now, editable=False)
    publish_at = models.DateTimeField(
        _("published from"), null=True, blank=True, help_text=_("Empty for a draft.")
    )
    # True once subscribers have been notified.
    is_announced = models.BooleanField(default=False, editable=False)

    objects = ChapterQuerySet.as_manager()

    class Meta:
        verbose_name = _("chapter")
        verbose_name_plural = _("chapters")
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["manuscript", "number"], name="one_chapter_per_number")
        ]
        indexes = [
            models.Index(fields=["is_announced", "publish_at"], name="chapters_to_announce"),
            # This finds the next chapter and the words left without reading any text.
            models.Index(fields=["manuscript", "position", "publish_at", "words"], name="contents"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("shop:chapter", args=[self.manuscript.book.sku, self.number])

    @property
    def is_published(self) -> bool:
        return self.publish_at is not None and self.publish_at <= timezone.now()

    @property
    def is_free(self) -> bool:
        return self.manuscript.is_free(self.position)

    @property
    def state(self) -> State:
        if self.publish_at is None:
            return State.DRAFT
        return State.PUBLISHED if self.is_published else State.SCHEDULED

    @property
    def is_imported(self) -> bool:
        return bool(self.source or (self.html and not self.markdown))

    @property
    def text_version(self) -> str:
        return f"{self.changed_at.timestamp():.6f}"

    @property
    def version(self) -> str:
        """A digest of all that the editor can change, to detect a concurrent edit."""
        time = self.publish_at and self.publish_at.timestamp()
        return digest(repr((self.title, self.markdown, time)))


class Illustration(models.Model):
    """A picture, served at `images/NAME` under its chapter's page to those who may read it."""

    chapter = models.ForeignKey(Chapter, models.CASCADE, related_name="illustrations")
    name = ExactCharField(max_length=100)
    file = models.FileField(storage=private_files, max_length=200)
    content_type = models.CharField(max_length=30)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chapter", "name"], name="one_illustration_per_name")
        ]

    def __str__(self) -> str:
        return self.name
