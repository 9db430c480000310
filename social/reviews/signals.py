"""The events that reviews send."""

from core.outbox import Event
from social.reviews.models import ReviewLike

# For a member's first like of a review, and again when an unconfirmed member is confirmed.
review_liked = Event("review_liked", ReviewLike)
