"""The collector as `up` runs it, without loading Django's apps."""

from logging.config import dictConfig

from django.conf import settings

from analytics.logs.collector import run

dictConfig(settings.LOGGING)
run()
