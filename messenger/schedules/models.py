"""A club's dates for chapters, and who shares their progress with it."""

from django.db import models

from messenger.clubs.models import Club
from messenger.conversations.models import Participant
from shop.catalogue.models import Book
from shop.chapters.models import Chapter


class Milestone(models.Model):
    """The club means to have read to this chapter's end by this day."""

    club = models.ForeignKey(Club, models.CASCADE, related_name="milestones")
    chapter = models.ForeignKey(Chapter, models.CASCADE, related_name="+")
    due_on = models.DateField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["club", "chapter"], name="one_date_per_chapter")
        ]

    def __str__(self) -> str:
        return f"{self.club_id}: {self.due_on}"


class SharedProgress(models.Model):
    """For one book, or a moderator could learn what members read by changing the club's."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="+")
    book = models.ForeignKey(Book, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["participant", "book"], name="progress_shared_once")
        ]

    def __str__(self) -> str:
        return f"{self.participant_id}: {self.book_id}"
