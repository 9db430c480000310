"""The signals that accounts sends."""

from django.dispatch import Signal

# Sent once, with `member`, in the transaction that confirms them.
member_confirmed = Signal()
# Sent with `member`, once the sessions no longer give access.
sessions_ended = Signal()
