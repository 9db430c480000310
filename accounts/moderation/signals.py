"""The signals that moderation sends, both inside the decision's transaction."""

from django.dispatch import Signal

# Sent with `report`, once for each reporter.
report_decided = Signal()
# Sent with `report`, its `outcome`, and the text that was `removed`, if any was left to remove.
report_upheld = Signal()
