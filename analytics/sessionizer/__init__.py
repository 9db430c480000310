"""Web server logs to visits and paths. Knows nothing of Django or Celery.

`sessionize` does a whole run. `stages` lists its steps, and `alone` runs them on this machine.
All can be imported without loading Polars, as can `cli`, `arguments` and `options`.
"""

from analytics.sessionizer.api import Result, sessionize
from analytics.sessionizer.errors import SessionizerError

__all__ = ["Result", "SessionizerError", "sessionize"]
