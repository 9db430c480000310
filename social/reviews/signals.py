"""What reviews tell other features."""

from django.dispatch import Signal

# Sent after the commit, with `like`. If it is missed, a sweep finds the row by its `awaits_notice`.
review_liked = Signal()
