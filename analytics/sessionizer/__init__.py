"""Web server logs to visits and paths. Knows nothing of Django or Celery.

`stages` lists the steps of a run, and `alone` runs them on this machine. Both can be imported
without loading Polars, as can `cli` and `options`.
"""
