"""The signals that orders send."""

from django.dispatch import Signal

# Sent after the commit, with `event`. A crash can lose it, so a receiver that must not miss an
# event also sweeps the rows.
order_changed = Signal()
