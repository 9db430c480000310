"""Settings come from the environment or a `.env` file; docs/reference/settings.md lists them."""

import os
from datetime import timedelta
from functools import partial
from pathlib import Path

import django_stubs_ext
from celery.schedules import crontab

from core import time_zone
from core.redis.circuit_breaker import CircuitBreaker
from core.redis.keys import Buffered
from core.redis.rate_limit import Rate
from project import environment, logs
from project.environment import RedisUrls, setting
from project.home import ASSETS, Home

django_stubs_ext.monkeypatch()

HOME = Home.find()
HOME.create()

# The shop. Its name and currency are the defaults of what the owner sets in the admin.

SHOP_NAME = os.environ.get("BOOKHALL_SHOP_NAME") or "Bookhall"
CURRENCY = setting("BOOKHALL_CURRENCY", "USD", environment.currency, "a code such as EUR")
TIME_ZONE = setting(
    "BOOKHALL_TIME_ZONE",
    time_zone.stored(HOME.shared) or "UTC",
    environment.time_zone,
    "a zone such as Asia/Seoul",
)
INBOX_CAP = setting("BOOKHALL_INBOX_CAP", "100", environment.positive, "a whole number above 0")
_rate = partial(setting, read=Rate.parse, expected="N/day, N/hour or N/minute")
API_RATE = _rate("BOOKHALL_API_RATE", "10000/day")
# By address, which a whole school or a mobile network may share.
GUEST_API_RATE = _rate("BOOKHALL_GUEST_API_RATE", "1000000/day")
BAD_TOKEN_RATE = _rate("BOOKHALL_BAD_TOKEN_RATE", "300/minute")

STRIPE_SECRET_KEY, STRIPE_WEBHOOK_SECRET = environment.stripe_secrets()
STRIPE_API_URL = setting(
    "BOOKHALL_STRIPE_API_URL",
    "https://api.stripe.com",
    environment.stripe_address,
    "an https address, or an http one on this machine, with no path",
)

# The sessionizer on Celery


def _seconds(name: str, default: int) -> timedelta:
    count = setting(name, str(default), environment.positive, "a whole number of seconds above 0")
    return timedelta(seconds=count)


# Relative to the home, since a command and its workers start in different folders.
WORK_FOLDER = HOME.path / Path(os.environ.get("BOOKHALL_WORK") or HOME.shared / "work").expanduser()
# A service's user may be unable to write beside the code, and have no home folder.
os.environ.setdefault("NUMBA_CACHE_DIR", str(HOME.run / "numba"))
# BOOKHALL_RUN_PATIENCE is another name for it.
RUN_LEASE_TIMEOUT = _seconds(
    "BOOKHALL_RUN_LEASE_TIMEOUT", int(_seconds("BOOKHALL_RUN_PATIENCE", 30).total_seconds())
)
RUN_PART_LIMIT = _seconds("BOOKHALL_RUN_PART_LIMIT", 7200)

# Analytics

ANALYTICS_FOLDER = HOME.shared / "analytics"
# Log lines and single visits are kept this long. Totals stay.
RAW_DAYS = setting("BOOKHALL_RAW_DAYS", "90", environment.positive, "a whole number above 0")
MASK_BYTES = setting("BOOKHALL_MASK_BYTES", "2", environment.mask_bytes, "0, 1, 2, 3 or 4")
# Without it, access lines wait in the web process until `sender.flush()`, as tests want.
ACCESS_LOG_THREAD = True

# Sales exports

EXPORTS_FOLDER = HOME.shared / "exports"  # Not in backups, since the files name buyers.

# Recommendations

MODEL_FOLDER = HOME.shared / "recommendations"

# Backups

UPGRADE_COPIES = setting("BOOKHALL_UPGRADE_COPIES", "3", environment.count, "a whole number")

# Safety

DEBUG = os.environ.get("BOOKHALL_DEBUG", "").lower() in ("1", "true", "yes")
SECRET_KEY = os.environ.get("BOOKHALL_SECRET_KEY") or HOME.secret_key()

_site = setting("BOOKHALL_URL", "", environment.site_url, "like https://shop.example, with no path")
SITE_URL = _site.geturl()
LISTENING_URL = os.environ.get("BOOKHALL_LISTENING_URL", "http://127.0.0.1:8000")  # Set by `up`.
ALLOWED_HOSTS = [
    *("localhost", "127.0.0.1", "[::1]"),
    *([_site.hostname] if _site.hostname else []),
    *os.environ.get("BOOKHALL_ALLOWED_HOSTS", "").replace(",", " ").split(),
]
# Only these may say, in X-Forwarded-For, who is asking. uvicorn applies them.
TRUSTED_PROXIES = setting(
    "BOOKHALL_TRUSTED_PROXIES", "", environment.networks, "like 10.0.0.5, 10.1.0.0/16"
)
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _site.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_SSL_HOST = _site.netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz\Z"]  # `up` and load balancers ask in plain HTTP.
    SECURE_HSTS_SECONDS = int(timedelta(days=365).total_seconds())
    # Or a proxy that is not listed above would be redirected for ever. A client that lies in
    # this header only gives up its own redirect.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
MAX_REQUEST_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
MAX_LIBRARY_BYTES = 16 * 1024 * 1024
MAX_STAFF_UPLOAD_BYTES = 256 * 1024 * 1024

# Django

INSTALLED_APPS = [
    "project",
    "messenger",
    "social",
    "analytics",
    "shop",
    "accounts",
    "core",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
    "ninja",
    "project.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sitemaps",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "project.logs.RequestIdMiddleware",
    "analytics.logs.middleware.AccessLogMiddleware",
    "core.middleware.ContentPolicyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "project.server.errors.ErrorMiddleware",
    "core.middleware.ResubmissionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "project.pages.cache.PageCacheMiddleware",
    "accounts.sessions.SlidingSessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.two_factor.views.StaffTwoFactorMiddleware",
    "analytics.counters.middleware.CountingMiddleware",
]
ROOT_URLCONF = "project.urls"
WSGI_APPLICATION = "project.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["core.templatetags.jinja"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.pages.context_processors.header",
            ],
        },
    },
    # For the .jinja files: the parts of the busiest pages, which it renders several times faster.
    {
        "NAME": "jinja",
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {"environment": "project.jinja.environment"},
    },
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
LANGUAGE_CODE = "en"
FORMAT_MODULE_PATH = "project.formats"

MEDIA_URL = "/media/"
MEDIA_ROOT = HOME.shared / "media"
STATIC_URL = "/static/"
STATIC_ROOT = HOME.static
STATICFILES_DIRS = [ASSETS / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "analytics.reports.static_files.PlotlyFinder",
]
STORAGES = {
    "default": {"BACKEND": "project.backups.files.BackupAwareStorage"},
    # Never served by its address: e-books, and files waiting to be imported.
    "private": {
        "BACKEND": "project.backups.files.BackupAwareStorage",
        "OPTIONS": {"location": HOME.shared / "files"},
    },
    "staticfiles": {"BACKEND": "project.server.static_files.HashedStorage"},
}

LOGGING = logs.configuration(
    environment.choice("BOOKHALL_LOG_FORMAT", "text", logs.FORMATS),
    environment.choice("BOOKHALL_LOG_LEVEL", "warning", logs.LEVELS),
)

# Servers

DATABASES = {
    "default": setting(
        "DATABASE_URL",
        "",
        partial(environment.database, HOME),
        f"like mysql://user:pass@host/name, {environment.PASSWORD_HINT}",
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SILENCED_SYSTEM_CHECKS = [
    # allauth's conditional constraints, which MySQL ignores; allauth checks them in Python too.
    "models.W036",
    # HSTS for subdomains, and preloading: they bind the owner's other sites, and are slow to undo.
    *("security.W005", "security.W021"),
]

_redis = setting(
    "REDIS_URL",
    f"unix://{HOME.redis_socket}",
    RedisUrls.parse,
    f"like redis://host:6379/0, {environment.PASSWORD_HINT}",
)
REDIS_URL = _redis.state
# A page gives up on Redis within a second.
REDIS_TIMEOUT = 0.8
REDIS_OPTIONS = {
    "socket_timeout": REDIS_TIMEOUT,
    "socket_connect_timeout": REDIS_TIMEOUT,
    "retry": CircuitBreaker(),
    "max_connections": 1000,  # One for each thread. The default refuses a 101st.
}
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": _redis.cache,
        "OPTIONS": {"CONNECTION_POOL_KWARGS": REDIS_OPTIONS},
    },
    "sessions": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": _redis.state,
        "KEY_FUNCTION": lambda key, prefix, version: key,
        "OPTIONS": {
            "CONNECTION_POOL_KWARGS": REDIS_OPTIONS,
            "SERIALIZER": "django_redis.serializers.json.JSONSerializer",
        },
    },
}

vars().update(environment.mail_settings())
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = os.environ.get("BOOKHALL_MAIL_FROM") or f"shop@{_site.hostname or 'localhost'}"

# Members

AUTH_USER_MODEL = "accounts.Member"
AUTHENTICATION_BACKENDS = ["project.auth.MemberBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
SESSION_ENGINE = "accounts.sessions"
SESSION_CACHE_ALIAS = "sessions"
SESSION_COOKIE_AGE = int(timedelta(days=30).total_seconds())
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"

ACCOUNT_ADAPTER = "project.auth.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_FORMS = {
    "signup": "accounts.forms.SignupForm",
    "change_password": "accounts.forms.ChangePasswordForm",
    "reset_password": "accounts.forms.RequestResetForm",
    "reset_password_from_key": "accounts.forms.ResetPasswordForm",
}
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True  # It still asks for the second factor.
ACCOUNT_LOGIN_METHODS = {"username", "email"}
# "ip" is REMOTE_ADDR, or its /64: allauth reads no header unless told to. "key" is the account.
ACCOUNT_RATE_LIMITS = {
    "login": "30/m/ip",
    "login_failed": "10/m/ip,5/5m/key",
    "signup": "20/m/ip",
    "reset_password": "20/m/ip",
    "confirm_email": None,  # `accounts.mail` limits what one address is sent.
}
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_USERNAME_VALIDATORS = "accounts.models.USERNAME_VALIDATORS"

MFA_ADAPTER = "project.auth.TwoFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True  # A confirmed member may have no verified address.
MFA_TOTP_TOLERANCE = 1  # The code of 30 seconds ago works too.

# Celery

CELERY_BROKER_URL = CELERY_RESULT_BACKEND = _redis.celery
CELERY_IMPORTS = ["project.doctor"]
CELERY_TIMEZONE = TIME_ZONE
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True  # Or a full Redis would end the worker.
CELERY_WORKER_REDIRECT_STDOUTS = False  # Mail sent to the console is not a warning.
# A task whose worker dies is delivered again, so every task must be safe to repeat.
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_REJECT_ON_WORKER_LOST = True
CELERY_TASK_RETRY_ON_WORKER_LOST = True
CELERY_WORKER_MAX_MEMORY_PER_CHILD = 200_000  # In KiB. A process that has passed it is replaced.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "unacked_restore_interval": 5,
    "unacked_restore_throttle": 1,
    "socket_connect_timeout": 5,
    "socket_timeout": 30,
}
CELERY_REDIS_SOCKET_CONNECT_TIMEOUT = 5
CELERY_REDIS_SOCKET_TIMEOUT = 30
# Bounded, or whoever sends a chord while Redis is away would wait for ever.
CELERY_RESULT_BACKEND_ALWAYS_RETRY = True
CELERY_RESULT_BACKEND_MAX_RETRIES = 5
CELERY_RESULT_CHORD_EXPIRES = 7 * 24 * 3600
_EVERY_MINUTE = {"schedule": 60, "options": {"expires": 60}}
CELERY_BEAT_SCHEDULE = {
    "flush-views": {
        "task": "analytics.tasks.flush_views",
        "schedule": Buffered.FLUSH_INTERVAL,
        "options": {"expires": Buffered.FLUSH_INTERVAL.total_seconds()},
    },
    # Hourly, so that a missed midnight is made good within the hour.
    "archive-views": {"task": "analytics.tasks.archive_views", "schedule": crontab(minute=0)},
    "build-visits": {"task": "analytics.visits.tasks.build_sites", "schedule": crontab("*/5")},
    # Between two builds, since it leaves alone a site that is being built.
    "expire-raw-data": {"task": "analytics.visits.tasks.expire_raw_data", "schedule": crontab(44)},
    "watch-runs": {
        "task": "analytics.visits.tasks.watch_runs",
        "schedule": RUN_LEASE_TIMEOUT,
        "options": {"expires": RUN_LEASE_TIMEOUT.total_seconds()},
    },
    "sweep-outbox": {"task": "core.outbox.sweep_outbox", **_EVERY_MINUTE},
    "expire-orders": {"task": "shop.orders.tasks.expire_orders", **_EVERY_MINUTE},
    "release-ebooks": {"task": "shop.orders.tasks.release_ebooks", **_EVERY_MINUTE},
    "refresh-summaries": {"task": "shop.catalogue.tasks.refresh_summaries", **_EVERY_MINUTE},
    "send-stock-alerts": {"task": "messenger.tasks.send_stock_alerts", **_EVERY_MINUTE},
    "delete-old-sheets": {"task": "shop.counter.tasks.delete_old_sheets", "schedule": crontab(25)},
    "erase-buyers": {"task": "shop.orders.tasks.erase_departed_buyers", "schedule": crontab(20)},
    "sweep-jobs": {"task": "core.jobs.sweep_jobs", "schedule": 30, "options": {"expires": 30}},
    "trim-search-journal": {"task": "shop.search.tasks.trim_search_journal", **_EVERY_MINUTE},
    "update-suggestions": {"task": "shop.search.tasks.update_suggestions", **_EVERY_MINUTE},
    "follow-staff-changes": {"task": "messenger.tasks.follow_staff_changes", **_EVERY_MINUTE},
    "mail-unread": {"task": "messenger.tasks.mail_unread", **_EVERY_MINUTE},
    "announce-chapters": {"task": "messenger.tasks.announce_chapters", **_EVERY_MINUTE},
    "refresh-recommendations": {
        "task": "social.recommendations.tasks.refresh_recommendations",
        **_EVERY_MINUTE,
    },
    "match-waiting-rows": {
        "task": "social.imports.tasks.rematch_waiting_rows",
        "schedule": crontab(10, 3),
    },
    "weekly-mail": {"task": "project.tasks.send_weekly_mail", "schedule": crontab(0, 7, "mon")},
    "beat-heartbeat": {"task": "project.doctor.beat_heartbeat", **_EVERY_MINUTE},
    "repair-if-needed": {
        "task": "project.tasks.repair_if_needed",
        "schedule": 10,
        "options": {"expires": 10},
    },
    "repair": {"task": "project.tasks.repair_keys", "schedule": crontab(minute=30)},
}
