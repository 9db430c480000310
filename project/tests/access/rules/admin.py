"""The admin and the analytics pages."""

from analytics.reports.urls import REPORTS
from project.tests.access.audiences import ANY_STAFF, NOBODY, STAFF, Audience
from project.tests.access.visiting import File
from shop.tests.epub.helpers import PROSE, epub

TRACKING = {"carrier": "Post", "tracking_number": "2"}
SALES = {"first": "2000-01-01", "last": "2999-01-01", "by": "order", "format": "csv"}
GOAL = {"site": "{own_site}", "name": "New", "pages": "/new/"}
SYNONYM = {"text": "tome", "meaning": "writer"}
CHAPTER = {"title": "New", "save": ""}
ORDERS, MANUSCRIPT = "/admin/shop/order", "/admin/shop/manuscript/{book}"
EPUB = {"file": File("new.epub", epub({"one": PROSE})), "decision": "publish"}


def model(name, thing, *, add=None, change=None, delete=False):
    """Django's pages of a model. `add` and `change` are what to type, if staff may."""
    listed, one = f"/admin/{name}/", f"/admin/{name}/{{{thing}}}/"
    chosen = {"action": "delete_selected", "_selected_action": f"{{{thing}}}", "post": "yes"}
    return [
        STAFF(f"GET {listed}"),
        STAFF(f"GET {one}change/"),
        STAFF(f"GET {one}history/"),
        ANY_STAFF(f"GET {one}", answers=302),
        (NOBODY if add is None else STAFF)(f"GET POST {listed}add/", add),
        (NOBODY if change is None else STAFF)(f"POST {one}change/", change),
        (STAFF if delete else NOBODY)(f"GET POST {one}delete/", {"post": "yes"}),
        *([STAFF(f"POST {listed}", chosen)] if delete else []),
    ]


def action(name, verb, things, **data):
    return STAFF(f"POST /admin/{name}/", {"action": verb, "_selected_action": things, **data})


SITE = [
    ANY_STAFF("GET /admin/"),
    ANY_STAFF("GET /admin/login/", answers=302),
    Audience("clerk staff", "guest outsider owner")("POST /admin/logout/"),
    ANY_STAFF("GET /admin/password_change/", answers=302),
    ANY_STAFF("GET /admin/password_change/done/"),
    ANY_STAFF("GET /admin/jsi18n/"),
    ANY_STAFF("GET /admin/r/{book_type}/{book}/", answers=302),
    STAFF("GET /admin/autocomplete/?app_label=shop&model_name=book&field_name=series"),
    STAFF("GET /admin/shop/"),
    STAFF("POST /admin/demo/remove/"),
    STAFF("POST /admin/release/"),
    NOBODY("GET /admin/anything-else"),
]
MEMBERS = [
    *model("auth/group", "role", add={"name": "New"}, change={"name": "New"}, delete=True),
    *model(
        "accounts/member",
        "ann",
        add={"username": "new", "usable_password": "false"},
        change={"name": "Anne"},
        delete=True,
    ),
    STAFF(
        "GET POST /admin/accounts/member/{fay}/password/",
        {"password1": "another-long-phrase", "password2": "another-long-phrase"},
    ),
    action("accounts/member", "appoint_moderators", "{fay}"),
    action("accounts/member", "appoint_assistants", "{fay}"),
    action("accounts/member", "remove_spam", "{fay}", last_member="{fay}", last_order="0"),
    STAFF("GET /admin/accounts/member/surge/"),
    STAFF("POST /admin/accounts/member/surge/", answers=302),
    STAFF("GET POST /admin/accounts/signinpolicy/", {"required": "no"}),
    *model("accounts/apitoken", "token", delete=True),
    *model("accounts/mail", "mail", delete=True),
    *model("accounts/report", "report", change={"outcome": "dismissed"}),
]
CATALOGUE = [
    *model("shop/book", "other_book", add={"sku": "new", "title": "New"}, change={}, delete=True),
    *model(
        "shop/edition",
        "spare_edition",
        add={"book": "{book}", "sku": "new"},
        change={},
        delete=True,
    ),
    *model("shop/stockmovement", "movement"),
    STAFF("GET /admin/shop/merge/"),
    STAFF(
        "GET POST /admin/shop/merge/books/?books={other_book},{third_book}",
        {"book": "{third_book}"},
    ),
    STAFF("GET POST /admin/shop/merge/split/{spare_edition}/"),
    *model("shop/author", "author", change={"name": "New"}),
    *model("shop/series", "series", change={"name": "New"}),
    *model("shop/publisher", "publisher", change={"name": "New"}),
    *model("shop/tag", "tag", change={"name": "New"}, delete=True),
    *model(
        "shop/bookimport",
        "book_import",
        add={"file": File("books.csv", b"title\nNew\n")},
        change={"cancel": ""},
    ),
    STAFF("GET POST /admin/shop/bookimport/export/csv/"),
    STAFF("GET /admin/shop/bookimport/{book_import}/remarks.csv"),
    STAFF("GET POST /admin/shop/book/epub/", EPUB),
    STAFF("GET POST /admin/shop/book/{other_book}/epub/", EPUB),
    STAFF("GET /admin/shop/manuscript/"),
    STAFF(f"GET POST {MANUSCRIPT}/", {"free_chapters": "2"}),
    STAFF(f"GET POST {MANUSCRIPT}/chapters/add/?key=k", CHAPTER | {"markdown": "Text."}),
    STAFF(f"GET POST {MANUSCRIPT}/chapters/3/", CHAPTER),
    STAFF(f"POST {MANUSCRIPT}/chapters/3/move/", {"position": "1"}),
    STAFF(f"GET POST {MANUSCRIPT}/chapters/3/delete/"),
    STAFF("GET /books/a/read/3/"),
]
SHOP = [
    *model("shop/storefront", "shop", change={"name": "New"}),
    STAFF("POST /admin/shop/storefront/", {"name": "New"}),
    STAFF("GET /admin/shop/storefront/currency/?new=JPY"),
    STAFF(
        "POST /admin/shop/storefront/currency/?new=JPY", {"old": "USD", "new": "JPY", "rate": "150"}
    ),
    *model(
        "shop/policypage",
        "policy",
        add={"title": "New", "slug": "new", "body": "Text."},
        change={},
        delete=True,
    ),
    *model(
        "shop/shippingrate",
        "shipping",
        add={"country": "AT", "first_book": "1"},
        change={},
        delete=True,
    ),
    *model(
        "shop/shippingzone", "zone", add={"name": "Alps", "countries": "AT"}, change={}, delete=True
    ),
    *model(
        "shop/discount", "discount", add={"code": "NEW", "percent": "5"}, change={}, delete=True
    ),
    *model("shop/page", "page", add={"title": "New", "slug": "new"}, change={}, delete=True),
    *model("project/section", "section", add={"kind": "new"}, change={}, delete=True),
    STAFF("GET /admin/shop/taxrate/import/"),
    STAFF("POST /admin/shop/taxrate/import/", answers=200),
    STAFF(
        "GET POST /admin/core/storedsetting/",
        {"part": "stripe", "secret_key": "sk_1", "webhook_secret": "whsec_1"},
    ),
    *model("shop/taxrate", "tax", add={"country": "AT", "percent": "1"}, change={}, delete=True),
]
DESK = [
    STAFF(f"GET {ORDERS}/"),
    action("shop/order", "mark_ready", "{order}"),
    action("shop/order", "cancel_unpaid", "{order}", up_to="{order}"),
    NOBODY(f"GET POST {ORDERS}/add/"),
    STAFF("GET /admin/counter/", answers=302),
    STAFF("GET /admin/counter/count/", answers=302),
    STAFF(f"GET POST /admin/counter/sale/{'0' * 32}/", {"action": "scan", "code": "a"}),
    STAFF("GET /admin/counter/takings/"),
    STAFF("GET /admin/counter/receipts/{sale}/"),
    STAFF(f"GET {ORDERS}/slips/"),
    STAFF(f"GET {ORDERS}/sales/"),
    STAFF(f"POST {ORDERS}/sales/", SALES, answers=200),
    STAFF(f"GET POST {ORDERS}/sales/{{sales_export}}/"),
    STAFF(f"GET {ORDERS}/sales/{{finished_export}}/download/"),
    STAFF(f"GET {ORDERS}/{{order}}/change/"),
    STAFF(f"POST {ORDERS}/{{order}}/note/", {"text": "New"}),
    STAFF(f"GET POST {ORDERS}/{{order}}/paid/"),
    STAFF(f"POST {ORDERS}/{{order}}/ready/"),
    STAFF(f"POST {ORDERS}/{{ready}}/collected/"),
    STAFF(f"GET POST {ORDERS}/{{paid}}/ship/", TRACKING),
    STAFF(f"GET POST {ORDERS}/{{shipped}}/tracking/", TRACKING),
    STAFF(f"GET POST {ORDERS}/{{order}}/cancel/", {"reason": "Gone"}),
    STAFF(f"GET POST {ORDERS}/{{paid}}/refund/", {"key": "new", "agreed": "1"}),
    STAFF(f"GET POST {ORDERS}/{{shipped}}/refund/{{refund}}/"),
]
COMMUNITY = [
    *model("social/follow", "follow", delete=True),
    *model("social/followrequest", "follow_request", delete=True),
    *model("social/block", "block", delete=True),
    *model("social/review", "public_review", delete=True),
    STAFF("GET /admin/social/wantedtitle/"),
    STAFF("GET /admin/social/wantedtitle/export.csv"),
    *model("messenger/conversation", "group"),
    *model("messenger/club", "club", change={"new_moderator": "cleo"}, delete=True),
]
ANALYTICS = [
    *model("analytics/dailyviews", "views", delete=True),
    *model("analytics/run", "run", delete=True),
    STAFF("GET /analytics/"),
    *(STAFF(f"GET /analytics/{name}/") for name in (*REPORTS, "findings", "patterns")),
    STAFF("GET /analytics/{visit}"),
    *model("analytics/goal", "goal", add=GOAL, change=GOAL, delete=True),
    *model("shop/synonym", "synonym", add=SYNONYM, change=SYNONYM, delete=True),
    STAFF("GET /analytics/stock/"),
    STAFF("GET /analytics/stock/1.csv"),
    STAFF("POST /analytics/stock/2/save/", {"{reordered}": "1"}),
    STAFF("POST /analytics/stock/1/delete/"),
    STAFF("POST /analytics/imports/{done_import}/undo/"),
    STAFF("POST /analytics/update/", answers=302),
    STAFF("GET POST /analytics/imports/", {"logs": File("access.log", b"")}),
    STAFF("GET /analytics/imports/{log_import}/"),
    STAFF("POST /analytics/imports/{log_import}/cancel/"),
    STAFF("POST /analytics/imports/sites/{site}/remove/"),
]
ADMIN = SITE + MEMBERS + CATALOGUE + SHOP + DESK + COMMUNITY + ANALYTICS
