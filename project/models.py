from django.db import models

from accounts.models import Member
from shop.models import Book


class Demo(models.Model):
    """What the demo added. The row outlives the removal, so that the demo does not come back."""

    books = models.ManyToManyField(Book, related_name="+")
    members = models.ManyToManyField(Member, related_name="+")
    filled_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return "Demo"
