from django.db import models


class Revision(models.Model):
    """One write to the catalogue, for each process to bring its search index up to date by."""

    number = models.PositiveBigIntegerField(primary_key=True)
    # Tells this revision from one of the same number in a database since restored.
    token = models.CharField(max_length=16)
    made_at = models.DateTimeField(auto_now_add=True)
    books = models.JSONField(default=list, help_text="Books whose words or tags changed.")
    figures = models.JSONField(default=list, help_text="Books that only sort differently.")
    tags = models.JSONField(default=list, help_text="Slugs of tags renamed or deleted.")

    def __str__(self) -> str:
        return str(self.number)
