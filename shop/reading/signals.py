from django.dispatch import Signal

# Sent with `request` and `book` when a published chapter's text is shown to a reader.
chapter_opened = Signal()
