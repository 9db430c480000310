"""The ASGI entry point. Pages run in Django's WSGI handler, in a bounded pool of threads.

Django's own ASGI handler gives each request a new thread, and so a new MySQL connection.
"""

import gc
from importlib import import_module

from django.conf import settings

# First, since it sets Django up.
from project.wsgi import application as django_application

# isort: split
from analytics.logs.sender import sender
from core.cache.versions import ping_redis_in_background
from core.redis import repair
from project.pages.cache import may_be_cached
from project.server.errors import error_page
from project.server.gateway import Gateway
from project.server.uploads import max_upload_bytes
from shop.search.current import update_index_in_background

application = Gateway(
    django_application,
    max_body_bytes=settings.MAX_REQUEST_BYTES,
    upload_limit=max_upload_bytes,
    on_shutdown=sender.close,
    error_page=error_page,
    is_quick=may_be_cached,
)
import_module(settings.ROOT_URLCONF)
# Everything loaded so far is permanent. A garbage collection over it would stall every page.
gc.freeze()
update_index_in_background()
ping_redis_in_background()
# The process before this one may have been killed between a commit and its write to Redis.
repair.repair_request.start()
