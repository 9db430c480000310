"""A site whose address is https, behind a proxy that ends TLS."""

import pytest

from project.tests.sites import Site

pytestmark = pytest.mark.slow

PROXIED = {"Host": "shop.example", "X-Forwarded-Proto": "https"}


def test_djangos_deployment_checks_pass_only_with_https(new_site):
    check = ["check", "--deploy", "--fail-level", "WARNING"]
    assert "security.W008" in new_site.run(*check).stderr
    result = new_site.run(*check, BOOKHALL_URL="https://shop.example")
    assert result.returncode == 0, result.stderr


def test_plain_http_is_redirected_once_even_by_a_proxy_that_is_not_listed(tmp_path, migrated):
    settings = {"BOOKHALL_URL": "https://shop.example", "BOOKHALL_TRUSTED_PROXIES": "127.0.0.2"}
    with Site(tmp_path, **settings, **migrated) as site:
        assert site.up().is_healthy()
        plain = site.get("/books/?q=sea")
        assert plain.headers["Location"] == "https://shop.example/books/?q=sea"
        assert "Strict-Transport-Security" not in plain.headers

        page = site.get("/accounts/login/", headers=PROXIED)
        assert page.status_code == 200
        assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
        assert "Secure" in page.headers["Set-Cookie"]
