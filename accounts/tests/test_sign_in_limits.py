import pytest
from django.test import Client


@pytest.mark.parametrize(
    ("page", "allowed"), [("login", 30), ("signup", 20), ("password/reset", 20)]
)
def test_attempts_are_limited_by_network_whatever_the_headers_say(db, page, allowed):
    def attempt(address, n=0):
        claims = dict.fromkeys(("X-Forwarded-For", "X-Real-IP"), f"192.0.2.{n}")
        form = {"email": f"{n}@example.org"}
        return Client(REMOTE_ADDR=address).post(f"/accounts/{page}/", form, headers=claims)

    *passed, refused = [attempt(f"2001:db8::{n}", n) for n in range(allowed + 1)]
    assert all(response.status_code < 400 for response in passed)
    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert "Too many attempts" in refused.text
    assert attempt("2001:db8:0:1::1").status_code < 400


def test_guesses_at_one_password_are_limited_from_every_address_host_and_spelling(ann):
    ann.set_password("the-right-phrase")
    ann.save()

    def guess(n, password, login="Ann"):
        client = Client(REMOTE_ADDR=f"192.0.2.{n}", headers={"Host": f"localhost:{n}"})
        return client.post("/accounts/login/", {"login": login, "password": password})

    assert guess(9, "the-right-phrase").status_code == 302
    for n, a in enumerate("aAáàâ"):
        wrong = guess(n, "wrong", f"{a}nn")
        assert wrong.status_code == 200 and "Too many" not in wrong.text
    locked_out = guess(6, "the-right-phrase")
    assert (locked_out.status_code, locked_out["Retry-After"]) == (429, "300")
    assert "Too many failed" in locked_out.text and 'value="Ann"' in locked_out.text
