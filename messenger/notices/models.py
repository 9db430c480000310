from django.db import models

from accounts.models import Member


class Bookmark(models.Model):
    """How far a job has read a table.

    Ids commit out of order, so it is moved only past rows that are older than any open transaction.
    """

    name = models.CharField(max_length=20, primary_key=True)
    last_id = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.name}: {self.last_id}"

    @classmethod
    def of(cls, name: str) -> "Bookmark":
        return cls.objects.get_or_create(name=name)[0]

    def move_to(self, last_id: int) -> None:
        """Never back, whichever of two workers comes last."""
        Bookmark.objects.filter(pk=self.pk, last_id__lt=last_id).update(last_id=last_id)
        self.last_id = last_id


class Reminder(models.Model):
    """Where a member's mail about unread messages stands."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    # Deliveries up to this number in the member's inbox are never mailed again.
    settled_seq = models.PositiveBigIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)
    # Empty while nothing is known to wait.
    due_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return str(self.member)
