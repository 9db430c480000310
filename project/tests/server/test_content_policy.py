import pytest
from django.test import Client

from core.middleware import CSP_HEADER


def directives(response):
    return dict(part.split(" ", 1) for part in response[CSP_HEADER].split("; "))


@pytest.mark.parametrize(
    ("address", "host", "status"),
    [("/", "localhost", 200), ("/absent/", "localhost", 404), ("/", "other.example", 400)],
)
def test_only_the_sites_own_files_may_run(db, client, address, host, status):
    response = client.get(address, headers={"Host": host})
    assert (response.status_code, directives(response)["script-src"]) == (status, "'self'")


def test_a_crash_has_the_policy_too(db, monkeypatch):
    monkeypatch.setattr("project.server.views.redis", None)
    response = Client(raise_request_exception=False).get("/healthz")
    assert (response.status_code, directives(response)["script-src"]) == (500, "'self'")


@pytest.mark.parametrize("payment", ["in-person", "stripe"])
def test_a_form_leaves_the_site_only_to_pay_at_stripe(client, make_book, settings, payment):
    settings.STRIPE_SECRET_KEY = "sk_test_1"
    client.post(f"/cart/add/{make_book('a').sku}/")
    choices = {"name": "A", "email": "a@example.org", "delivery": "pickup", "payment": payment}
    review = client.post("/checkout/", choices, follow=True)
    assert "Place order" in review.text
    assert ("https:" in directives(review)["form-action"].split()) == (payment == "stripe")
