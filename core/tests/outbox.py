from unittest.mock import patch


def dying_after_the_commit():
    """Events are saved, and left for `deliver_events`."""
    return patch("core.outbox.after_commit")
