import pytest
from django.test import Client

from accounts import owner
from accounts.models import Member


def claim(secret, name="boss", password="a-long-enough-phrase", client=None):
    form = {"username": name, "email": f"{name}@example.org", "password1": password}
    return (client or Client()).post(f"/claim/{secret}/", form)


@pytest.mark.main_flow
def test_the_link_makes_one_owner_and_signs_them_in(db, client):
    secret = owner.new_owner_link_secret()
    assert claim(secret, client=client).url == "/admin/"
    assert client.get("/admin/").status_code == 200
    assert claim(secret, "second").status_code == 404
    assert owner.new_owner_link_secret() is None


def test_of_simultaneous_claims_one_passes(race):
    secret = owner.new_owner_link_secret()
    race([lambda n=n: claim(secret, f"boss{n}") for n in range(8)])
    assert list(Member.objects.values_list("is_superuser", flat=True)) == [True]


def test_looking_or_a_weak_password_does_not_use_the_link_up(db, client):
    secret = owner.new_owner_link_secret()
    assert client.get(f"/claim/{secret}/").status_code == 200
    assert claim(secret, password="123").context["form"].errors
    assert claim(secret).status_code == 302


def test_a_guessed_or_earlier_link_is_closed(db):
    earlier = owner.new_owner_link_secret()
    owner.new_owner_link_secret()
    assert claim(earlier).status_code == claim("guess").status_code == 404
    assert not Member.objects.exists()
