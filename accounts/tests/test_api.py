import pytest

from social.graph.services import block_member


def test_a_change_leaves_the_rest_of_the_profile(api, ann):
    changed = api(ann)("PATCH", "/me", {"bio": " Reads\x00 at sea. ", "is_private": True}).json()
    assert changed == {"username": "ann", "name": "Ann", "bio": "Reads at sea.", "is_private": True}
    assert api()("GET", "/people/ann").json() == changed


def test_the_page_cleans_a_profile_as_the_api_does(client, ann):
    client.force_login(ann)
    client.post("/account/", {"name": "\x1b[31mAnn\u200b", "bio": "Reads\x07."})
    ann.refresh_from_db()
    assert (ann.name, ann.bio) == ("Ann", "Reads.")


@pytest.mark.parametrize("body", [{"name": "x" * 81}, {"bio": "\ud83d"}, {"is_private": "maybe"}])
def test_an_unfit_change_is_refused(api, ann, body):
    assert api(ann)("PATCH", "/me", body).status_code == 422


def test_only_the_profile_can_be_changed(api, ann):
    api(ann)("PATCH", "/me", {"is_staff": True, "username": "root"})
    ann.refresh_from_db()
    assert (ann.is_staff, ann.username) == (False, "ann")


def test_a_block_hides_the_profile(api, ann, bob):
    block_member(ann, bob)
    assert api(bob)("GET", "/people/ann").status_code == 404


def test_a_line_break_in_a_bio_counts_once(client, ann):
    client.force_login(ann)
    client.post("/account/", {"bio": "a\r\n" + "b" * 498})
    ann.refresh_from_db()
    assert ann.bio == "a\n" + "b" * 498
