from accounts.moderation.models import Report
from messenger.clubs import queries, services


def test_an_outsider_reports_a_private_club_and_staff_clear_it(
    private, ann, cat, browser, api, staff_client
):
    services.edit_club(private, ann, description="Cheap pills")
    outsider, address = browser(cat), f"/clubs/{private.pk}/report/"
    assert address in outsider.get(private.get_absolute_url()).text
    form = outsider.get(address).text
    assert "Cheap pills" in form and "Ann" not in form and "Report and block" not in form
    outsider.post(address, {"reason": "spam"})
    again = api(cat)("POST", f"/clubs/{private.pk}/report", {"reason": "spam"}).json()
    assert (again["id"], again["about"]) == (Report.objects.get().pk, "")

    decision = f"/admin/accounts/report/{again['id']}/change/"
    shown = staff_client.get(decision).text
    assert "Cheap pills" in shown and "A confidence" not in shown
    staff_client.post(decision, {"outcome": "removed"})
    cleared = queries.get_club(private.pk)
    assert (cleared.name, cleared.description, cleared.size) == (f"Book club {private.pk}", "", 2)
    assert not queries.search_clubs(None, "pills")
    assert "from a book club" in cat.notices.get().text


def test_an_outsider_can_report_a_post_from_the_clubs_page(club, bob, cat, post, browser):
    address = f"/messages/{club.pk}/{post(club, bob).seq}/report/"
    assert address in browser(cat).get(club.get_absolute_url()).text


def test_the_browser_keeps_no_copy_of_private_posts(private, bob, browser):
    for address in (private.get_absolute_url(), f"/messages/{private.pk}/"):
        page = browser(bob).get(address)
        assert "A confidence" in page.text and "no-store" in page["Cache-Control"]
