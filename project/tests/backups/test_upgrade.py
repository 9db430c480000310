"""What the code of an earlier release stored opens whole."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from project.home import WANTS_MYSQL
from project.tests.sites import Site

pytestmark = pytest.mark.slow

FIRST_RELEASE, LATEST_RELEASE = "938911f", "0f4afa6"
RENAMED_TABLES = {
    "shop_edition": "shop_manuscript",
    "messenger_bookmark": "messenger_remindercursor",
    "messenger_approach": "messenger_strangercontact",
    "messenger_seat": "messenger_participant",
    "messenger_standing": "messenger_nonmember",
}
PRELUDE = """
import json
from django.apps import apps
from accounts.models import Member
try:
    from social.graph.queries import closest_members, is_blocked
    from social.recommendations.people import people_for
except ModuleNotFoundError:  # This runs in the old release too.
    from social.circles import closest as closest_members
    from social.graph import is_blocked
    from social.suggestions import people_for
ann, bob, cy, dee, eve, foe = (
    Member.objects.get_or_create(username=name)[0] for name in "ann bob cy dee eve foe".split()
)
Message = apps.get_model("messenger", "Message")
"""
FILL = """
from messenger import sending
from social import graph
for pair in (ann, bob), (ann, cy), (bob, ann), (bob, dee), (bob, foe), (eve, ann):
    graph.follow(*pair)
graph.block(foe, ann)
for text in ("one", "two"):
    sending.send(sender=ann, recipient=bob, text=text, key=text)
"""
# In the release, this also builds its Redis keys.
DESCRIBE = """
print(json.dumps({
    **{
        circle: [(one.username, round(w, 2)) for one, w in closest_members(ann, circle, 9)]
        for circle in ("following", "followers", "friends")
    },
    "suggested": {one.member.username: one.reason for one in people_for(ann, 9)},
    "is_blocked": is_blocked(ann, foe),
    "messages": list(Message.objects.order_by("seq").values_list("text", flat=True)),
}))
"""

# Each word that begins with "zebra" is someone's text, and says who may read it.
SHOP_PRELUDE = """
import json, re
from django.apps import apps
from django.test import Client
from accounts.models import Member
from messenger.clubs.models import Club
from shop.catalogue.models import Book
from shop.orders.models import Order
"""
FILL_SHOP = """
from allauth.account.models import EmailAddress
from accounts import tokens
from messenger import sending
from messenger.clubs import founding
from messenger.drafts import Draft
from project.demo import traffic
from project.demo.fill import fill_empty_site
from shop.cart.cart import Cart
from shop.checkout import placing
from shop.checkout.choices import Choices
from shop.orders.models import Delivery, Payment
from social import graph
from social.shelves import shelving
traffic.DAYS = 2
fill_empty_site()
ann, bob, cy = (Member.objects.create(username=n, email=f"{n}@a.org") for n in "ann bob cy".split())
EmailAddress.objects.create(user=ann, email=ann.email, primary=True)  # Never confirmed.
graph.follow(bob, ann)
a, b, c, d = Book.objects.filter(stock__gt=1).order_by("pk")[:4]
for book, audience, word in (a, "only-me", "ann"), (b, "followers", "bob"), (c, "everyone", "all"):
    shelving.mark(ann, book, status="read", audience=audience, shelves=[f"zebra{word}shelf"])
    shelving.write_review(ann, book, f"zebra{word}review")
shelving.mark(ann, d, audience="only-me", shelves=["zebraallshelf"])
shelving.write_review(ann, d, "zebraannamongpublic")
shelving.make_shelf(ann, "zebraannempty")
sending.send(sender=ann, recipient=bob, text="zebrabobmessage", key="1")
club = founding.found(ann, name="Reopened", is_private=True)
sending.post_to_many(club.conversation, ann, Draft("zebraannpost", "2"))
founding.edit(club, ann, is_private=False)
sending.post_to_many(club.conversation, ann, Draft("zebraallpost", "3"))
Cart.of_member(ann).add(a, 1)
choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, name="Ann", email=ann.email)
placing.place(Cart.of_member(ann), choices, key="k", member=ann)
print(json.dumps({one.username: tokens.issue(one) for one in (ann, bob, cy)}))
"""
# What a process that died just after each commit leaves behind.
LEAVE_WORK_PENDING = """
from django.utils import timezone
from accounts.models import Mail
from messenger.notices.models import Bookmark
from shop.models import Chapter
from shop.orders.models import OrderEvent
from shop.reading.models import Place
from shop.stripe_checkout.models import StripeSession
from social.models import Follow, FollowRequest
from social.shelves.models import Review, ReviewLike
ann, bob, cy = (Member.objects.get(username=name) for name in ("ann", "bob", "cy"))
order, chapter, now = Order.objects.earliest("pk"), Chapter.objects.earliest("pk"), timezone.now()
Follow.objects.create(follower=cy, followed=bob, awaits_notice=True)
FollowRequest.objects.create(follower=bob, followed=cy, awaits_notice=True)
review = Review.objects.get(text="zebraallreview")
ReviewLike.objects.create(review=review, member=cy, awaits_notice=True)
OrderEvent.objects.create(order=order, kind="ready")
Place.objects.create(
    member=cy, book_id=chapter.edition_id, chapter=chapter, position=1, read_at=now,
    chapter_changed_at=now, finished_at=now, awaits_shelving=True,
)
StripeSession.objects.create(order=order, stripe_id="cs_due", check_at=now)
StripeSession.objects.create(order=order, stripe_id="cs_decided")
Mail.objects.create(to=cy.email, subject="Waiting", body=".")
Bookmark.objects.create(name="deliveries", last_id=7)
print("null")
"""
FINISH_PENDING_WORK = """
from accounts.models import Mail
from core.outbox import deliver_events
from messenger.conversations.models import ReminderCursor
from shop.payments.models import StripeSession
deliver_events()
members = {name: Member.objects.get(username=name) for name in ("ann", "bob", "cy")}
print(json.dumps({
    **{name: sorted(one.notices.values_list("kind", flat=True)) for name, one in members.items()},
    "shelved": list(members["cy"].entries.values_list("status", flat=True)),
    "stripe": list(StripeSession.due().values_list("stripe_id", flat=True)),
    "mail": list(Mail.due().filter(to="cy@a.org").values_list("subject", flat=True)),
    "reminded": ReminderCursor.objects.get().last_id,
}))
"""
LOOK_AROUND = """
from django.conf import settings
settings.STORAGES["staticfiles"]["BACKEND"] = "django.core.files.storage.FileSystemStorage"
club, order = Club.objects.get(conversation__title="Reopened").pk, Order.objects.latest("pk")
books = Book.objects.filter(pk__in=Member.objects.get(username="ann").entries.values("book"))
paths = ["/people/ann/shelves/", f"/clubs/{club}/", "/api/v1/people/ann/shelves", "/api/v1/feed"]
paths += ["/api/v1/people/ann/books", f"/api/v1/clubs/{club}/posts"]
paths += ["/api/v1/messages/search?q=zebra"]
paths += [f"/api/v1/books/{book.sku}/reviews" for book in books]
def words(token):
    headers = {"Host": "localhost"} | ({"Authorization": f"Bearer {token}"} if token else {})
    said = " ".join(Client(headers=headers).get(path).text for path in paths)
    return sorted(set(re.findall("zebra[a-z]+", said)))
print(json.dumps({
    "rows": {m._meta.db_table: m._base_manager.count() for m in apps.get_models()},
    "stock": dict(Book.objects.values_list("sku", "stock")),
    "order": [order.status, str(order.total)],
    "words": {name: words(token) for name, token in {**TOKENS, "guest": None}.items()},
}))
"""
# An e-book in each state that decides what its buyers may download.
FILL_EBOOKS = """
from io import BytesIO
from django.core.files.base import ContentFile
from django.utils import timezone
from shop.catalogue.editing import Edit, save_books
from shop.catalogue.files import set_ebook
from shop.epub.importing import import_epub
from shop.publishing import editing, writing
from shop.tests.epub.making import PROSE, epub
for sku in "epub epub-withdrawn epub-retitled epub-added pdf pdf-draft pdf-added".split():
    book = save_books([Edit(sku, {"title": sku, "ebook_price": 5})])[0].book
    if sku.startswith("pdf"):
        set_ebook(book, ContentFile(b"%PDF-1.7 the whole book"))
    else:
        import_epub(BytesIO(epub({"one": PROSE, "two": PROSE})), "a.epub", sku=sku)
        last = book.edition.chapters.last()
    if sku.endswith("withdrawn"):
        editing.schedule(last, None)
    elif sku.endswith("retitled"):
        writing.edit_chapter(last, version=last.version, title="New", publish_at=last.publish_at)
    elif "-" in sku:
        at = timezone.now() if sku.endswith("added") else None
        writing.write_chapter(book, title="More", markdown="More.", publish_at=at)
"""
# Purchases, a cart, saved lines and an export, whose books get editions in the upgrade.
FILL_SALES = """
from django.core.management import call_command
from shop.cart.cart import Cart
from shop.catalogue.editing import Edit, save_books
from shop.checkout import placing
from shop.checkout.choices import Choices
from shop.orders.models import Delivery, Payment
from shop.orders.payments import record_payment
save_books([Edit("pdf", {"price": 9, "stock": 4}), Edit("pdf-ebook", {"title": "Other"})])
bob, book = Member.objects.get(username="bob"), lambda sku: Book.objects.get(sku=sku)
cart = Cart.of_member(bob)
cart.add(book("epub"), 1, "ebook")
cart.add(book("pdf"), 1)
choices = Choices(Delivery.PICKUP, Payment.IN_PERSON)
record_payment(placing.place(cart, choices, key="k", member=bob))
cart.add(book("pdf"), 2)
cart.add(book("pdf"), 1, "ebook")
bob.saved_lines.create(book=book("epub-added"), format="ebook", quantity=1)
call_command("export_books", "old.csv", stdout=open("/dev/null", "w"))
print("null")
"""
SHOPPING = """
client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {TOKENS['bob']}"})
paths = "books?limit=500 books/pdf books/epub orders library cart".split()
print(json.dumps({path: client.get(f"/api/v1/{path}").json() for path in paths}))
"""
LEDGER = """
from django.db.models import Sum
from shop.catalogue.summary import editions_by_book, summarize
from shop.catalogue.models import Edition
from shop.catalogue.tasks import refresh_summaries
shown = Book.objects.values_list("sku", "from_price", "main_price", "availability", "stock")
migrated = set(shown.all())
refresh_summaries()  # Beat does this within a minute. It only adds what the filters need.
assert set(shown.all()) == migrated
books = list(Book.objects.all())
editions = editions_by_book(books)
sums = Edition.objects.annotate(sum=Sum("movements__change", default=0))
stale = [book.sku for book in books if summarize(book, editions[book.pk])]
print(json.dumps({
    "astray": [each.sku for each in sums if each.sum != each.stock] + stale,
    "saved": [line.edition.sku for line in Member.objects.get(username="bob").saved_lines.all()],
}))
"""
DOWNLOADS = """
try:
    from shop.chapters.queries import copies_of
except ModuleNotFoundError:  # This runs in the old release too.
    from shop.library.copies import copies_of
copies = copies_of(Book.objects.filter(sku__regex="^(epub|pdf)").values_list("pk", flat=True))
print(json.dumps({c.book.sku: [c.gives_file, c.kind, c.original_kind] for c in copies.values()}))
"""


def source_of(release, tmp_path):
    root = Path(__file__).resolve().parents[3]
    archive = subprocess.run(["git", "-C", root, "archive", release], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {release}")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture
def database():
    return {} if os.environ.get("TEST_DATABASE") == "sqlite" else {WANTS_MYSQL: "1"}


def test_follows_blocks_and_messages_outlive_an_upgrade(database, tmp_path):
    release = source_of(FIRST_RELEASE, tmp_path)

    def shell(site, code, *program):
        done = site.run(*program, "shell", "-v0", "-c", PRELUDE + code)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    with Site(tmp_path, program=sys.executable, **database) as old, Site(tmp_path) as new:
        before = shell(old, FILL + DESCRIBE, release / "manage.py")
        assert before["following"] == [["bob", 1.88], ["cy", 1]]
        assert before["suggested"] == {"eve": "Follows you", "dee": "Followed by bob"}
        assert (before["is_blocked"], before["messages"]) == (True, ["one", "two"])
        assert shell(new, DESCRIBE) == before
        assert new.run("repair", "--check").returncode == 0

    [copy] = new.home.glob("backups/before-migrating-*.tar.gz")
    with Site(tmp_path, home="forward") as forward:
        assert forward.run("restore", copy).returncode == 0
        assert shell(forward, DESCRIBE) == before
    with Site(tmp_path, home="back", program=sys.executable, BOOKHALL_MYSQLD="") as back:
        options = ["--no-migrate", *["--mysql"] * bool(database)]
        assert back.run(new.program, "restore", copy, *options).returncode == 0
        assert shell(back, DESCRIBE, release / "manage.py") == before
        assert not list(back.home.glob("backups/*.tar.gz"))


def without_additions(new, old):
    """The new answer, less the fields that the old one did not have."""
    if isinstance(old, dict):
        return {name: without_additions(new[name], value) for name, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return list(map(without_additions, new, old))
    return new


def test_a_home_and_its_backup_open_whole_and_show_nobody_more_than_before(database, tmp_path):
    old_program = source_of(LATEST_RELEASE, tmp_path) / "manage.py"

    def run(site, *arguments):
        done = site.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def shell(site, code, *program):
        return json.loads(run(site, *program, "shell", "-v0", "-c", SHOP_PRELUDE + code))

    with Site(tmp_path, program=sys.executable, **database) as old:
        tokens = f"TOKENS = {shell(old, FILL_SHOP, old_program)}"
        look = tokens + LOOK_AROUND
        downloads = shell(old, FILL_EBOOKS + DOWNLOADS, old_program)
        shell(old, FILL_SALES, old_program)
        shopping = shell(old, tokens + SHOPPING, old_program)
        shell(old, LEAVE_WORK_PENDING, old_program)
        before = shell(old, look, old_program)
        run(old, old_program, "backup", "old.tar.gz")
    assert before["words"]["guest"] == ["zebraallpost", "zebraallreview", "zebraallshelf"]
    assert {"zebrabobreview", "zebrabobmessage"} < set(before["words"]["bob"])
    assert {"zebraannpost", "zebraannshelf"} < set(before["words"]["ann"])
    assert downloads == {
        "epub": [True, "EPUB", ""],
        "epub-withdrawn": [False, "EPUB", ""],
        "epub-retitled": [False, "EPUB", ""],
        "epub-added": [False, "EPUB", ""],
        "pdf": [True, "PDF", ""],
        "pdf-draft": [False, "", ""],
        "pdf-added": [False, "EPUB", "PDF"],
    }

    with Site(tmp_path) as upgraded, Site(tmp_path, home="restored") as restored:
        run(restored, "restore", "old.tar.gz")
        for site in (upgraded, restored):
            after = shell(site, look)
            rows = {RENAMED_TABLES.get(name, name): n for name, n in before["rows"].items()}
            assert [name for name, n in rows.items() if after["rows"][name] < n] == []
            assert after | {"rows": None} == before | {"rows": None}
            assert shell(site, DOWNLOADS) == downloads | {"pdf-ebook": [False, "", ""]}
            if site is restored:  # A backup holds no carts.
                shopping["cart"] |= {"items": [], "total": "0.00"}
            assert without_additions(shell(site, tokens + SHOPPING), shopping) == shopping
            assert shell(site, LEDGER) == {"astray": [], "saved": ["epub-added-ebook"]}
            assert "0 added, 0 updated, 161 unchanged" in run(site, "import_books", "old.csv")
            assert shell(site, FINISH_PENDING_WORK) == {
                "ann": ["follower", "order", "review-like"],
                "bob": ["follower"],
                "cy": ["follow-request"],
                "shelved": ["read"],
                "stripe": ["cs_due"],
                "mail": ["Waiting"],
                "reminded": 7,
            }
            run(site, "repair", "--check")
