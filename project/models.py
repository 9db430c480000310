"""The demo's record of what it added, and the models of the site's other features."""

from django.db import models

from accounts.models import Member
from project.demand.models import Reorder  # noqa: F401
from project.front_page.models import Section  # noqa: F401
from shop.catalogue.models import Book


class Demo(models.Model):
    """What the demo added. The row outlives the removal, so that the demo does not come back."""

    books = models.ManyToManyField(Book, related_name="+")
    members = models.ManyToManyField(Member, related_name="+")
    filled_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return "Demo"


class SimulatedHour(models.Model):
    """The demo's share of an hour's `Tally`."""

    kind = models.CharField(max_length=4)
    day = models.DateField()
    hour = models.BigIntegerField()
    each = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.kind}, {self.day}"
