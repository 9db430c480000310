from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from accounts import views as accounts
from accounts.two_factor import views as two_factor
from project.api import api
from project.pages import crawlers, media
from project.pages.book import book_page
from project.pages.health import health
from project.pages.home import home_page

# Staff sign in as everyone does, under the same limits on attempts.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]

handler404 = "project.failures.not_found"
handler500 = "project.failures.server_error"
handler429 = "project.pages.attempts.too_many"

urlpatterns = [
    path("", home_page, name="home"),
    path("books/<str:sku>/", book_page, name="book"),
    path("", include("shop.urls")),
    path("", include("social.urls")),
    path("", include("messenger.urls")),
    path("", include("analytics.urls")),
    path("", include("accounts.urls")),
    path("", include("project.my_data.urls")),
    path("api/v1/", api.urls),
    # These take the place of allauth's own.
    path("accounts/login/", accounts.SignInView.as_view(), name="account_login"),
    path("accounts/email/", accounts.email, name="account_email"),
    re_path(
        r"^accounts/confirm-email/(?P<key>[-:\w]+)/$",
        accounts.ConfirmView.as_view(),
        name="account_confirm_email",
    ),
    path(
        "accounts/password/reset/",
        accounts.RequestResetView.as_view(),
        name="account_reset_password",
    ),
    path(
        "accounts/password/reset/done/",
        accounts.reset_requested,
        name="account_reset_password_done",
    ),
    path("accounts/2fa/authenticate/", two_factor.authenticate, name="mfa_authenticate"),
    path("accounts/2fa/totp/activate/", two_factor.activate, name="mfa_activate_totp"),
    path("accounts/", include("allauth.account.urls")),
    path("accounts/2fa/", include("allauth.mfa.urls")),
    # Django's own form would allow any number of guesses, and leave the tokens alive.
    path(
        "admin/password_change/",
        admin.site.admin_view(RedirectView.as_view(pattern_name="account_change_password")),
    ),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("robots.txt", crawlers.robots),
    path("sitemap.xml", crawlers.sitemap_index, name="sitemap_index"),
    path("sitemap-<slug:section>.xml", crawlers.sitemap, name="sitemap"),
    re_path(media.PICTURE_PATH, media.picture),
]
