"""Django looks only here, so this imports each feature's models."""

import analytics.counters.models
import analytics.imports.models
import analytics.visits.models  # noqa: F401
