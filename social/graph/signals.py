"""What the graph tells other features. Each signal is sent after the commit."""

from django.dispatch import Signal

# Sent with `follow`. If it is missed, a sweep finds the row by its `awaits_notice`.
follow_began = Signal()
# Sent with `asking`, a FollowRequest, which also has `awaits_notice`.
follow_requested = Signal()
