"""A comment is a message, and the place in the book that it is about."""

from django.db import models

from messenger.clubs.models import Club
from messenger.conversations.models import Message
from shop.reader.models import END, Anchor


class Comment(Anchor):
    message = models.OneToOneField(
        Message, models.CASCADE, primary_key=True, related_name="comment"
    )
    # Without one, it is for everyone.
    club = models.ForeignKey(Club, models.CASCADE, null=True, related_name="comments")
    # The parts of its text that are the book's own, each as a `Quote`.
    quotes = models.JSONField(default=list)

    # Set for one reader by `queries.BookComments.load`.
    text = ""
    may_delete = False

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["chapter", "paragraph"], name="comments_by_paragraph")]

    def __str__(self) -> str:
        return f"{self.pk}"

    @property
    def paragraph_number(self) -> int | None:
        """None for a comment on the whole chapter."""
        return None if self.paragraph == END else self.paragraph
