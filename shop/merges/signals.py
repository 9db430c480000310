"""The signals of merging and splitting. Each is sent inside the transaction."""

from django.dispatch import Signal

# Sent with `merge` and `kept`, before the rows that refer to `merge.book` are moved. A receiver
# sees to its own rows that `kept` has too, such as a member's entry for each of the books.
books_merging = Signal()

# Sent with `merge` and `kept`, once the moved rows have gone back to `merge.book`.
books_split = Signal()

# Sent with `ids` and their `tag_slugs`, as the last step of either.
books_regrouped = Signal()
