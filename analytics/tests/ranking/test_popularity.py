from datetime import timedelta

from django.utils import timezone

from analytics.counters.models import DailyViews
from analytics.tasks import archive_views


def test_recent_views_count_for_more_and_old_ones_lapse(make_book, api):
    def order(query):
        return [item["sku"] for item in api()("GET", f"/books?{query}").json()["items"]]

    today = timezone.localdate()
    _unread, old, new = map(make_book, ["unread", "old", "new"])
    DailyViews.objects.create(day=today - timedelta(days=14), book=old, views=12)
    DailyViews.objects.create(day=today, book=new, views=4)
    assert order("sort=popularity") == ["unread", "old", "new"]
    archive_views()
    old.refresh_from_db()
    assert old.popularity == 3
    assert order("sort=popularity") == order("q=book") == ["new", "old", "unread"]
    new.daily_views.update(day=today - timedelta(days=60))
    archive_views()
    assert order("sort=popularity") == ["old", "unread", "new"]
