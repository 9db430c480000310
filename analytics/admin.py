"""Django looks only here, so this imports each feature's admin pages."""

import analytics.counters.admin
import analytics.visits.admin  # noqa: F401
