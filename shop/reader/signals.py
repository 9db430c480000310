"""The signals that the reader sends."""

from django.dispatch import Signal

# Sent with `request` and `book` when a published chapter's text is shown to a reader.
chapter_opened = Signal()

# Sent after the commit, with `member` and `book_id`. If it is missed, a sweep finds the place
# by its `awaits_shelving`.
book_finished = Signal()
