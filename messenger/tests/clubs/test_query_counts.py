from django.db import connection
from django.test.utils import CaptureQueriesContext

from messenger.clubs import services


def writes_of(action):
    """Each statement that changes something, with the number of rows it touched."""
    writes = []

    def record(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append((sql, context["cursor"].rowcount))
        return result

    with connection.execute_wrapper(record):
        action()
    return writes


def queries_of(client, path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)


def test_a_post_and_the_pages_cost_the_same_for_10_members_as_for_10_000(
    browser, club, ann, post, grow
):
    client, page = browser(ann), club.get_absolute_url()
    paths = ["/clubs/", page, f"{page}people/members/", club.conversation.get_absolute_url()]
    client.get(page)
    costs = []
    for size in (10, 10_000):
        grow(club, size)
        writes = writes_of(lambda: post(club, ann))
        costs.append((writes, [queries_of(client, path) for path in paths]))
    assert costs[0] == costs[1]
    assert [(sql.split()[0], rows) for sql, rows in writes] == [
        ("UPDATE", 1),
        ("INSERT", 1),
        ("UPDATE", 1),
    ]


def test_the_directorys_queries_do_not_grow_with_its_clubs(browser, club, bob, cat, make_book):
    client = browser(bob)
    client.get("/clubs/")
    few = queries_of(client, "/clubs/")
    for number in range(5):
        services.start_club(cat, name=f"Club {number}", book=make_book(f"b{number}").sku)
    client.get("/clubs/")
    assert queries_of(client, "/clubs/") == few
