"""The signals that the catalogue sends. Each is sent inside the transaction of the write."""

from django.dispatch import Signal

# Sent with `changes`, a list of `edits.Change`, as the last step of saving books.
books_saved = Signal()

# Sent with `ids`, once the books are locked and before they are deleted.
books_deleting = Signal()

# Sent with `ids`, and the `tag_slugs` that those books had.
books_deleted = Signal()

# Sent with the old and the new `slugs` of tags that were renamed, merged or deleted.
tags_changed = Signal()

# Sent by the label's model with `kept` and `others` (ids), before the others are deleted.
labels_merging = Signal()

# Sent with `book` and `had_file` when an e-book file is uploaded, replaced or removed.
ebook_file_changed = Signal()

# Sent with `ids` when the prices or formats on offer have changed, other than by saving them.
books_repriced = Signal()

# Sent with locked `editions` that have been pre-ordered, when their stock has risen.
preorders_arrived = Signal()
