from django.db import models

from accounts.models import Member
from project.privacy.member_data import MEMBER_LINKS, NoCsv, OnDelete

FATES = {models.CASCADE: OnDelete.DELETED, models.SET_NULL: OnDelete.UNLINKED}


def test_every_link_to_a_member_has_its_export_and_its_fate_declared():
    """Hidden ones too, which include the tables behind many-to-many fields."""
    links = {
        (link.related_model._meta.label, link.field.name): FATES.get(link.on_delete)
        for link in Member._meta.get_fields(include_hidden=True)
        if link.auto_created and not link.concrete and not link.many_to_many
    }
    assert {(each.model._meta.label, each.field): each.on_delete for each in MEMBER_LINKS} == links


def test_no_two_sheets_share_a_name():
    exports = [each.export for each in MEMBER_LINKS if not isinstance(each.export, NoCsv)]
    names = [sheet.name for sheets in exports for sheet in sheets]
    assert len(names) == len(set(names))
