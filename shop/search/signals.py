"""What search tells other features."""

from django.dispatch import Signal

# Sent for the first page of a search that found something, with `request`, `text` as it was
# typed, and `corrected`.
searched = Signal()
# Sent with `request` and `text` when no listed book has the words, whatever tags were chosen.
found_nothing = Signal()
