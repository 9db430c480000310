import pytest

from accounts.models import Member
from accounts.services import get_or_create_members


@pytest.mark.main_flow
def test_members_are_found_in_any_case_or_made_without_a_password(ann):
    ids = get_or_create_members(["ANN", "Cleo", "cleo", "", "no spaces", "bób", "x" * 41])
    cleo = Member.objects.exclude(pk=ann.pk).get()
    assert ids == {"ann": ann.pk, "cleo": cleo.pk}
    assert (cleo.username, cleo.has_usable_password()) == ("Cleo", False)
