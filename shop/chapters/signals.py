"""The signals that chapters send."""

from django.dispatch import Signal

# Sent with `manuscript`, inside each transaction that writes its chapters.
chapters_written = Signal()
