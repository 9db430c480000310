"""The suggestions that a member has dismissed."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from shop.catalogue.models import Book


class DismissedBook(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="dismissed_books")
    book = models.ForeignKey(Book, models.CASCADE, related_name="+")

    class Meta:
        verbose_name = _("dismissed book")
        verbose_name_plural = _("dismissed books")
        constraints = [
            models.UniqueConstraint(fields=["member", "book"], name="one_dismissal_per_book")
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.book}"


class DismissedPerson(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="dismissed_people")
    person = models.ForeignKey(Member, models.CASCADE, related_name="+")

    class Meta:
        verbose_name = _("dismissed person")
        verbose_name_plural = _("dismissed people")
        constraints = [
            models.UniqueConstraint(fields=["member", "person"], name="one_dismissal_per_person")
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.person}"
