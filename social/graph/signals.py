"""The events that the graph sends. Imported follows send none."""

from core.outbox import Event
from social.graph.models import Follow, FollowRequest

# For a new follow, and again when an unconfirmed follower is confirmed.
follow_began = Event("follow_began", Follow)
follow_requested = Event("follow_requested", FollowRequest)
