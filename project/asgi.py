"""The ASGI entry point. Pages run in Django's WSGI handler, in a bounded pool of threads.

Django's own ASGI handler gives each request a new thread, and so a new MySQL connection.
"""

from django.conf import settings
from django.utils.module_loading import import_string

from project.gateway import Gateway
from project.wsgi import application as django_application

application = Gateway(
    django_application,
    max_body_bytes=settings.MAX_REQUEST_BYTES,
    # By name, since it needs Django to be set up first.
    allowance=import_string("project.uploads.allowance"),
)
