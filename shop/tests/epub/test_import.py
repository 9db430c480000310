from datetime import timedelta
from decimal import Decimal
from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from core.errors import Invalid
from shop.catalogue.models import Book
from shop.catalogue.services import set_ebook
from shop.chapters.models import Chapter, Illustration
from shop.chapters.queries import copies_of
from shop.chapters.services import add_chapter, edit_chapter, schedule_chapter
from shop.tests.epub.helpers import METADATA, PROSE, epub, png

PAGES = {name: f"<h1>{name.title()}</h1>{PROSE}" for name in ("one", "two", "three")}
DETAILS = """<dc:identifier id="id">urn:isbn:0-306-40615-2</dc:identifier>
<dc:title>The Tide</dc:title><dc:creator>Ida Marsh</dc:creator><dc:creator>Kim, Bo</dc:creator>
<dc:creator opf:role="ill">A Painter</dc:creator><dc:language>ar</dc:language>
<dc:publisher>Quay</dc:publisher><dc:date>1999-04</dc:date><dc:subject>Sea -- Fiction</dc:subject>
<dc:description>&lt;p&gt;In &lt;i&gt;and&lt;/i&gt;&lt;/p&gt;&lt;p&gt;out.&lt;/p&gt;</dc:description>
<meta property="belongs-to-collection" id="s">Waters</meta>
<meta refines="#s" property="group-position">1.5</meta>"""


@pytest.fixture
def command(db, tmp_path):
    def run(data, *options):
        (file := tmp_path / "book.epub").write_bytes(data)
        call_command("import_epub", file, *options, stdout=(said := StringIO()))
        return said.getvalue()

    return run


@pytest.mark.main_flow
def test_the_command_makes_the_book_and_says_how_to_sell_it(command, drift):
    data = epub(PAGES, metadata=DETAILS, files={"cover.png": png()})
    said = command(data)
    book = Book.objects.get()
    assert (book.title, book.byline, book.year) == ("The Tide", "Ida Marsh, Kim, Bo", 1999)
    assert (book.isbn, book.description) == ("9780306406157", "In and\n\nout.")
    assert (book.series.name, book.series_position) == ("Waters", Decimal("1.5"))
    assert (book.publisher.name, book.tags.get().name) == ("Quay", "Sea")
    assert (book.cover_picture.size, book.has_chapters) == ((30, 40), True)
    with book.ebook_file.open() as kept:
        assert kept.read() == data
    assert book.manuscript.matches_file
    assert book.manuscript.is_right_to_left
    assert [chapter.words for chapter in book.manuscript.chapters.all().published()] == [361] * 3
    assert "The first chapter, “One”, is free." in said
    assert f"e-book price at /admin/shop/book/{book.pk}/change/" in said
    assert not drift()


@pytest.mark.parametrize("free", [0, 2, 9])
def test_exactly_the_first_chapters_are_free_and_stay_so(command, free):
    command(epub(PAGES), "--free", str(free))
    command(epub(PAGES))
    assert [chapter.is_free for chapter in Chapter.objects.all()] == [n < free for n in range(3)]


@pytest.mark.parametrize("options", [("--sku", "nope"), ("--free", "-1")])
def test_a_mistaken_option_changes_nothing(command, options):
    with pytest.raises(CommandError, match="Nothing was changed"):
        command(epub(PAGES), *options)
    assert not Book.objects.exists()


@pytest.mark.parametrize("options", [{"sku": "a"}, {}], ids=["by SKU", "by ISBN"])
def test_a_listed_book_keeps_what_it_has_and_gains_the_rest(load, make_book, options):
    make_book("a", title="The Tide (Signed)", isbn="9780306406157", year=2001, tags="poetry")
    load(epub(PAGES, metadata=DETAILS), **options)
    book = Book.objects.get()
    assert (book.title, book.byline, book.year) == ("The Tide (Signed)", "A. Writer", 2001)
    assert (book.tags.get().name, book.publisher.name, book.has_chapters) == (
        "poetry",
        "Quay",
        True,
    )


def test_another_book_with_the_same_identifier_overwrites_nothing(load):
    load(epub(PAGES))
    assert load(epub(PAGES, metadata=METADATA.replace("Tide", "Dune"))).is_new


def test_the_same_file_again_changes_nothing(load, stored_files):
    data = epub(PAGES | {"two": '<img src="cover.png"/>'}, files={"cover.png": png()})
    load(data)
    before = stored_files(), list(Chapter.objects.values()), list(Illustration.objects.values())
    assert load(data).counts.unchanged == 3
    after = stored_files(), list(Chapter.objects.values()), list(Illustration.objects.values())
    assert after == before


def test_one_file_imported_twice_at_once_makes_one_book(load, race, stored_files):
    race([lambda: load(epub(PAGES))] * 2)
    assert (Book.objects.count(), Chapter.objects.count(), len(stored_files())) == (1, 3, 1)


def test_a_corrected_file_updates_chapters_in_place(load):
    load(epub(PAGES))
    later = timezone.now() + timedelta(days=3)
    Chapter.objects.filter(title="Three").update(publish_at=later, is_announced=True)
    third = Chapter.objects.get(title="Three")
    corrected = {  # The files were numbered afresh, and a title was mended.
        "one": '<h1>Uno</h1><a href="four.xhtml">on</a>',
        "three": "<h1>New</h1>",
        "two": PAGES["two"],
        "four": "<h1>Three</h1><p>Mended</p>",
    }
    load(epub(corrected))
    order = [("Uno", 1), ("New", 4), ("Two", 2), ("Three", 3)]
    assert list(Chapter.objects.values_list("title", "number")) == order
    third.refresh_from_db()
    assert (third.position, third.publish_at, third.is_announced) == (4, later, True)
    assert "Mended" in third.html
    assert 'href="../3/"' in Chapter.objects.first().html


def test_a_correction_that_divides_a_withheld_chapter_publishes_none_of_it(load):
    load(epub(PAGES))
    schedule_chapter(Chapter.objects.get(title="Three"), None)
    imported = load(epub(PAGES | {"four": "<h1>Three, continued</h1><p>The ending</p>"}))
    assert [each.state for each in Chapter.objects.all()] == ["published"] * 2 + ["draft"] * 2
    assert imported.remarks == [
        "Added as drafts, since other chapters are unpublished: Three, continued"
    ]


def test_buyers_get_a_corrected_file_once_its_withheld_chapter_is_out(load):
    book = load(epub(PAGES)).manuscript.pk
    third = schedule_chapter(Chapter.objects.get(title="Three"), None)
    load(epub(PAGES | {"one": "<h1>One</h1><p>Mended</p>"}))
    assert not copies_of([book])[book].gives_file
    schedule_chapter(third, timezone.now())
    assert copies_of([book])[book].gives_file


def test_chapters_written_in_the_admin_are_kept_and_removed_ones_are_named(load):
    book = load(epub(PAGES)).manuscript.book
    add_chapter(book, title="Extra", clean_html="<p>x</p>", markdown="x", publish_at=None)
    imported = load(epub({"one": PAGES["one"], "three": PAGES["three"]}))
    titles = [(1, "One"), (2, "Three"), (3, "Extra")]
    assert list(Chapter.objects.values_list("position", "title")) == titles
    assert imported.remarks == [
        "Not in this file, so removed: Two",
        "Written in the admin, and kept as it is: Extra",
    ]
    assert copies_of([book.pk])[book.pk].gives_file


def test_a_removed_chapter_opens_no_paid_one_and_its_address_is_not_used_again(load):
    load(epub(PAGES), free=1)
    load(epub({"two": PAGES["two"]}))
    load(epub({"two": PAGES["two"], "four": "<p>4</p>"}))
    assert [(each.number, each.is_free) for each in Chapter.objects.all()] == [
        (2, False),
        (4, False),
    ]


def test_replaced_and_removed_pictures_leave_no_files(load, stored_files):
    shown = '<img src="p.png"/>'
    load(epub({"a": shown, "b": shown}, files={"p.png": png("red")}))
    load(epub({"a": shown}, files={"p.png": png("blue")}))
    kept = {Illustration.objects.get().file.path, Book.objects.get().ebook_file.path}
    assert set(map(str, stored_files())) == kept


def upload(client, address, data, *, then="publish", **fields):
    """Answers the question that follows with the button `then`."""
    page = client.post(address, {"file": SimpleUploadedFile("book.epub", data), **fields})
    if not (then and (button := LexborHTMLParser(page.text).css_first(f"button[value={then}]"))):
        return page
    inputs = button.parent.css("input")
    hidden = {field.attrs["name"]: field.attrs.get("value") or "" for field in inputs}
    return client.post(address, hidden | {"decision": then}, follow=True)


def test_the_admin_imports_a_new_book_and_then_into_it(staff_client):
    address = reverse("admin:shop_book_epub")
    assert address in staff_client.get(reverse("admin:shop_book_changelist")).text
    page = upload(staff_client, address, epub(PAGES), free=2)
    assert "The first 2 chapters are free" in page.text
    own = reverse("admin:shop_book_epub", args=[Book.objects.get().pk])
    assert own in page.text
    renamed = epub(PAGES | {"four": "<p>4</p>"}, metadata=METADATA.replace("Tide", "Dune"))
    assert "1 added, 0 changed, 3 unchanged" in upload(staff_client, own, renamed).text


def test_the_admin_names_the_fault_and_keeps_what_was_typed(staff_client):
    broken = epub(PAGES, missing=["two.xhtml"])
    page = upload(staff_client, reverse("admin:shop_book_epub"), broken, free=7)
    assert "OPS/two.xhtml, which is missing" in page.text
    assert 'value="7"' in page.text


def test_staff_who_may_not_change_chapters_cannot_import(client, make_member):
    clerk = make_member("clerk", is_staff=True)
    clerk.user_permissions.set(Permission.objects.filter(codename__in=["add_book", "change_book"]))
    client.force_login(clerk)
    assert upload(client, reverse("admin:shop_book_epub"), epub(PAGES)).status_code == 403


def test_a_paid_chapter_that_is_retitled_and_moves_to_another_file_stays_paid(load):
    first, second = (f"<p>{f'Part {n} of the story. ' * 30}</p>" for n in (1, 2))
    before = {"a": "<h1>Title</h1>", "b": f"<h1>I</h1>{first}", "c": f"<h1>II</h1>{second}"}
    load(epub(before), free=2)
    load(epub({"a": f"<h1>Chapter 1</h1>{first}", "b": f"<h1>Chapter 2</h1>{second}"}))
    assert [(each.number, each.is_free) for each in Chapter.objects.all()] == [
        (2, True),
        (3, False),
    ]


def test_the_admin_asks_before_it_publishes(staff_client, client, stored_files):
    address = reverse("admin:shop_book_epub")
    data = epub(PAGES | {"four": '<img src="cover.png"/>'}, files={"cover.png": png()})
    asked = upload(staff_client, address, data, then=None)
    assert "The first chapter, “One”, is free." in asked.text and not Book.objects.exists()
    assert [path.parent.name for path in stored_files()] == ["uploads"]
    assert "is not listed" in upload(staff_client, address, data, then="unlisted").text
    assert client.get(Chapter.objects.first().get_absolute_url()).status_code == 404
    asked = upload(staff_client, address, epub({"one": PAGES["one"]}), then=None)
    assert "so removed: Two; Three" in asked.text and Chapter.objects.count() == 4


def test_buyers_keep_a_pdf_when_an_epub_is_imported(load, make_book, buy_ebook, ann, api):
    set_ebook(book := make_book("a", ebook_price=4), ContentFile(b"%PDF-1.7 bought"))
    buy_ebook(ann, book)
    load(epub(PAGES), sku="a")
    schedule_chapter(Chapter.objects.last(), None)
    (item,) = api(ann)("GET", "/library").json()["items"]
    assert [file["kind"] for file in item["downloads"]] == ["EPUB", "PDF"]
    assert api(ann)("GET", "/library/a/download?original=true").getvalue() == b"%PDF-1.7 bought"


def story(name, ending=""):
    return f"<p>{''.join(f'This is sentence {n} of {name}. ' for n in range(60))}{ending}</p>"


OTHER_ENDING = "And so it all went quite another way. " * 12


@pytest.mark.parametrize(
    "corrected",
    [
        {"x": f"<h1>New</h1>{story('II', OTHER_ENDING)}"},
        {"x": f"<h1>New</h1>{story('a rewritten II')}"},
        {"a": f"<h1>New</h1>{story('II', OTHER_ENDING)}"},
        {"a": f"<h1>I</h1>{story('I')}{story('II', OTHER_ENDING)}"},
        {"x": f"<h1>Half</h1>{story('II', OTHER_ENDING)}", "b": "<h1>II</h1><p>The rest</p>"},
    ],
    ids=["all changed", "rewritten", "in the free one's file", "joined to it", "divided"],
)
def test_paid_text_stays_paid_whatever_its_chapter_becomes(load, corrected):
    last = {"c": f"<h1>III</h1>{story('III')}"}
    load(epub({"a": f"<h1>I</h1>{story('I')}", "b": f"<h1>II</h1>{story('II')}"} | last), free=1)
    imported = load(epub(corrected | last))
    assert not Chapter.objects.all().free().exists()
    assert any("sample now stops before" in remark for remark in imported.remarks)


def test_a_corrected_free_chapter_stays_free_and_a_title_given_here_stays(load):
    load(epub({"a": f"<h1>I</h1>{story('I')}", "b": f"<h1>II</h1>{story('II')}"}), free=1)
    two = Chapter.objects.last()
    edit_chapter(two, version=two.version, title="Mine", publish_at=two.publish_at)
    load(epub({"x": f"<h1>1</h1>{story('I', OTHER_ENDING)}", "b": f"<h1>II</h1>{story('2')}"}))
    assert [(each.title, each.is_free) for each in Chapter.objects.all()] == [
        ("1", True),
        ("Mine", False),
    ]


def test_a_withheld_chapter_is_not_published_by_joining_it_to_another(load):
    load(epub({"a": f"<h1>I</h1>{story('I')}", "b": f"<h1>II</h1>{story('II')}"}))
    schedule_chapter(Chapter.objects.last(), None)
    with pytest.raises(Invalid, match="“I” is published"):
        load(epub({"a": f"<h1>I</h1>{story('I')}{story('II')}"}))
    assert [each.state for each in Chapter.objects.all()] == ["published", "draft"]
