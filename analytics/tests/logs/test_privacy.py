import re
from itertools import product

import pytest
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from analytics.logs.privacy import PUBLIC_PARAMETERS, scrub_url

SECRET = "Zq81xK7secretPw30dLmQ"
# Plain values, which only knowing the route can hide.
PLAIN = ["sesame", "314159", "2031-05-17"]


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, regex)
        else:
            yield regex


def test_every_route_hides_each_parameter_that_is_not_declared_public():
    checked = set()
    for regex in routes():
        private = set(re.compile(regex).groupindex) - PUBLIC_PARAMETERS
        if private:
            template, names = normalize(regex)[0]
            fillings = (dict(zip(names, v, strict=True)) for v in product(PLAIN, repeat=len(names)))
            values = next(each for each in fillings if re.fullmatch(regex, template % each))
            hidden = template % (values | dict.fromkeys(private, "-"))
            assert scrub_url(f"/{template % values}", own=True) == f"/{hidden}"
            checked |= private
    assert checked >= {"secret", "token", "key", "uidb36"}


def test_no_secret_is_logged_from_a_request_or_a_referrer(logged, client):
    urls = [
        f"/claim/{SECRET}/",
        f"/claim/{SECRET}",
        f"/Claims/{SECRET}/x",
        f"/accounts/password/reset/key/1-{SECRET}/",
        f"/accounts/confirm-email/MQ:1a:{SECRET}/",
        f"/messages/unsubscribe/{SECRET}/",
        f"/account/subscriptions/stop/{SECRET}/",
        f"/orders/7/return/{SECRET}/",
        f"/orders/7/?key={SECRET}",
        f"/orders/7/%3Fkey={SECRET}",
        f"/orders/7/?page=1?key={SECRET}",
        f"/accounts/login/?next=/claim/{SECRET}/",
        f"/messages/search/?q={SECRET}",
        f"/books/?q=http%3A%2F%2Flocalhost%2Fclaim%2F{SECRET}%2F",
        f"/static/{SECRET}",
    ]
    for url in urls:
        for host in ("localhost", f"ann:{SECRET}@alias.example"):
            client.get(url, headers={"Referer": f"http://{host}{url}#{SECRET}"})
    lines = logged() + logged("background")
    assert len(lines) == 2 * len(urls) and SECRET not in str(lines)
    assert ("/claim/-/", "http://localhost/claim/-/") in [(n.target, n.referrer) for n in lines]


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("/Wiki/A_1?token=x&utm_source=news&outcome=ordered#top", "/Wiki/A_1?utm_source=news"),
        ("https://ann:pw@a.example/shop;jsessionid=12/b?q=x", "https://a.example/shop/b"),
        ("-", "-"),
    ],
)
def test_another_site_keeps_its_paths_and_campaigns(url, kept):
    assert scrub_url(url) == kept
