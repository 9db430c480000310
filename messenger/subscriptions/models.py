"""Subscriptions, and the releases in which new chapters are announced."""

from django.db import models

from accounts.models import Member
from shop.catalogue.models import Author, Book
from shop.chapters.models import Chapter

Subject = Book | Author


class SubscriptionQuerySet(models.QuerySet["Subscription"]):
    def to(self, subject: Subject) -> "SubscriptionQuerySet":
        if isinstance(subject, Book):
            return self.filter(book=subject)
        return self.filter(author=subject)

    def covering(self, book: Book) -> "SubscriptionQuerySet":
        """The subscriptions to the book, or to any of its authors."""
        authors = list(book.credits.values_list("author", flat=True))
        return self.filter(models.Q(book=book) | models.Q(author__in=authors))


class Subscription(models.Model):
    """A member's subscription to one book or one author."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="subscriptions")
    book = models.ForeignKey(Book, models.CASCADE, null=True, related_name="+")
    author = models.ForeignKey(Author, models.CASCADE, null=True, related_name="+")
    by_email = models.BooleanField(default=False)
    since = models.DateTimeField()
    # Ids of the chapters that were published but not yet announced when the member subscribed.
    # They are not news to this member. `publish_at` cannot show that, since it may be backdated.
    already_published = models.JSONField(default=list)

    objects = SubscriptionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["book", "member"], name="one_subscription_per_book"),
            models.UniqueConstraint(
                fields=["author", "member"], name="one_subscription_per_author"
            ),
            models.CheckConstraint(
                condition=models.Q(book__isnull=True, author__isnull=False)
                | models.Q(book__isnull=False, author__isnull=True),
                name="subscription_has_one_subject",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.member}: {self.subject}"

    @property
    def subject(self) -> Subject:
        subject = self.book or self.author
        assert subject is not None
        return subject


class Release(models.Model):
    """Chapters of one book that came out together, and how far their announcement has got."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="+")
    created_at = models.DateTimeField()
    # Subscribers are notified in id order, and this is the last one done.
    last_member_id = models.PositiveBigIntegerField(default=0)
    is_sent = models.BooleanField(default=False, db_index=True)

    def __str__(self) -> str:
        return f"{self.book}: {self.created_at}"


class ReleasedChapter(models.Model):
    """Puts a chapter in one release for good, even if a stale save clears `is_announced`."""

    chapter = models.OneToOneField(
        Chapter, models.CASCADE, primary_key=True, related_name="released"
    )
    release = models.ForeignKey(Release, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.chapter)
