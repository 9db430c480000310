"""The front page's sections. With none stored, it has the usual ones."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from core.errors import Invalid
from core.images import Picture
from shop.catalogue.tag_expression import Expression
from shop.storefront.models import link_field
from social.shelves.models import Shelf


class Kind(models.TextChoices):
    HEADLINE = "headline", _("Headline")
    LIST = "list", _("Staff picks")
    TAGS = "tags", _("Books by tag")
    RANKING = "ranking", _("The ranking")
    NEW = "new", _("New on the shelves")
    FORTHCOMING = "forthcoming", _("Coming soon")
    FOR_YOU = "for_you", _("Books for you")
    READ_NOW = "read_now", _("Read now")
    PEOPLE = "people", _("People you may know")
    TEXT = "text", _("Text")


class Section(models.Model):
    kind = models.CharField(_("kind"), max_length=12, choices=Kind)
    title = models.CharField(
        _("title"), max_length=120, blank=True, help_text=_("If you want your own.")
    )
    text = models.TextField(_("text"), max_length=10_000, blank=True, help_text=_("In Markdown."))
    picture = models.CharField(max_length=100, blank=True, editable=False)
    button = models.CharField(_("words on the button"), max_length=60, blank=True)
    link = link_field(_("where it leads"))
    shelf = models.ForeignKey(
        Shelf,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"is_featured": True},
        verbose_name=_("list"),
        help_text=_("Without one, the latest picks from all the shop’s lists."),
    )
    tags = models.CharField(_("tags"), max_length=500, blank=True, help_text=Expression.HINT)
    count = models.PositiveSmallIntegerField(
        _("how many"), default=6, validators=[MinValueValidator(1), MaxValueValidator(24)]
    )
    position = models.PositiveSmallIntegerField(_("position"), default=0)
    is_shown = models.BooleanField(_("shown"), default=True)

    class Meta:
        verbose_name = _("section")
        verbose_name_plural = _("front page sections")
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return (
            self.title
            or (self.kind == Kind.LIST and self.shelf and self.shelf.name)
            or self.get_kind_display()
        )

    def clean(self) -> None:
        try:
            self.tags = str(Expression.of_known_tags(self.tags))
        except Invalid as problem:
            raise ValidationError({"tags": str(problem)}) from problem

    @property
    def stored_picture(self) -> Picture | None:
        return Picture(self.picture) if self.picture else None


def usual_sections() -> list[Section]:
    counts = {Kind.HEADLINE: 3, Kind.FOR_YOU: 6, Kind.LIST: 6, Kind.RANKING: 6}
    counts |= {Kind.READ_NOW: 6, Kind.PEOPLE: 3, Kind.NEW: 12}
    return [
        Section(kind=kind.value, count=count, position=10 * n)
        for n, (kind, count) in enumerate(counts.items(), 1)
    ]
