"""The site's URLs. Each app has its own, included here."""

from allauth.account.decorators import secure_admin_login
from allauth.mfa.recovery_codes.views import generate_recovery_codes
from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from accounts import views as accounts
from accounts.two_factor import views as two_factor
from project.api import api
from project.front_page.views import home_page
from project.pages import sitemaps
from project.pages.book import book_page
from project.server import views as server_views
from project.server.views import health

# Staff sign in as everyone does. The admin's own form would ask for no second factor.
to_admin = RedirectView.as_view(pattern_name="admin:index")
admin.site.login = secure_admin_login(to_admin)  # type: ignore[method-assign]
to_password_form = RedirectView.as_view(pattern_name="account_change_password")

handler404 = "project.server.errors.not_found"
handler500 = "project.server.errors.server_error"
handler429 = "project.server.errors.too_many_requests"

# allauth's pages. The site's own come first, and take their place.
signing_in = [
    path("login/", accounts.SignInView.as_view(), name="account_login"),
    path("email/", accounts.email, name="account_email"),
    re_path(
        r"^confirm-email/(?P<key>[-:\w]+)/$",
        accounts.ConfirmView.as_view(),
        name="account_confirm_email",
    ),
    path("password/reset/", accounts.RequestResetView.as_view(), name="account_reset_password"),
    path("password/reset/done/", accounts.reset_requested, name="account_reset_password_done"),
    path("2fa/authenticate/", two_factor.authenticate, name="mfa_authenticate"),
    path("2fa/totp/activate/", two_factor.activate, name="mfa_activate_totp"),
    path(
        "2fa/recovery-codes/generate/",
        login_required(generate_recovery_codes),
        name="mfa_generate_recovery_codes",
    ),
    path("", include("allauth.account.urls")),
    path("2fa/", include("allauth.mfa.urls")),
]

urlpatterns = [
    path("", home_page, name="home"),
    path("books/<str:sku>/", book_page, name="book"),
    path("", include("shop.urls")),
    path("", include("social.urls")),
    path("", include("messenger.urls")),
    path("", include("analytics.urls")),
    path("analytics/stock/", include("project.demand.urls")),
    path("", include("accounts.urls")),
    path("", include("project.privacy.urls")),
    path("api/v1/", api.urls),
    path("accounts/", include(signing_in)),
    # Django's own form would allow any number of guesses, and leave the tokens alive.
    path("admin/password_change/", admin.site.admin_view(to_password_form)),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("robots.txt", sitemaps.robots),
    path("sitemap.xml", sitemaps.sitemap_index, name="sitemap_index"),
    path("sitemap-<slug:section>.xml", sitemaps.sitemap, name="sitemap"),
    re_path(server_views.PICTURE_PATH, server_views.picture),
]
