import re
from datetime import date

import pytest

from core.errors import Invalid
from shop.catalogue.models import Book, Edition
from shop.imports.models import CoverLink
from shop.imports.readers import onix_codes
from shop.tests.imports.files import HARDBACK, OTHER, PAPERBACK


def xml(**elements):
    """A list repeats its element, and a dictionary is a composite."""
    return "".join(
        f"<{name}>{xml(**value) if isinstance(value, dict) else value}</{name}>"
        for name, values in elements.items()
        for value in (values if isinstance(values, list) else [values])
    )


def identifier(isbn):
    return {"ProductIDType": "15", "IDValue": isbn}


def price(amount, kind="01", currency="USD", **more):
    return {"PriceType": kind, "PriceAmount": amount, "CurrencyCode": currency, **more}


def record(isbn=HARDBACK, title="Ebb", form="BB", prices=None, notice="03", detail=None, **blocks):
    element = {"TitleElementLevel": "01", "TitleText": title}
    descriptive = {"ProductForm": form, "TitleDetail": {"TitleType": "01", "TitleElement": element}}
    supply = {"Stock": {"OnHand": 900}, "Price": prices or price("20.00")}
    whole = {
        "DescriptiveDetail": descriptive | (detail or {}),
        "ProductSupply": {"SupplyDetail": supply},
    }
    return {
        "NotificationType": notice,
        "ProductIdentifier": identifier(isbn),
        **(whole if notice == "03" else {}),
        **blocks,
    }


def feed(*records, doctype=""):
    root = 'ONIXMessage release="3.1" xmlns="http://ns.editeur.org/onix/3.1/reference"'
    return f'<?xml version="1.0"?>{doctype}<{root}>{xml(Product=list(records))}</ONIXMessage>'


def short_tags(text):
    tags = {name: tag for tag, name in onix_codes.NAMES.items() if re.fullmatch(r"\w\d+", tag)}
    return re.sub(r"(</?)(\w+)", lambda m: m[1] + tags.get(m[2].lower(), m[2].lower()), text)


def related(isbn, code="06"):
    return {"RelatedProduct": {"ProductRelationCode": code, "ProductIdentifier": identifier(isbn)}}


RELEASE_3 = feed(
    record(
        detail={
            "Measure": {"MeasureType": "08", "Measurement": "1.250", "MeasureUnitCode": "kg"},
            "Collection": {
                "CollectionType": "10",
                "TitleDetail": {
                    "TitleType": "01",
                    "TitleElement": {
                        "TitleElementLevel": "02",
                        "PartNumber": 2,
                        "TitleText": "Tides",
                    },
                },
            },
            "TitleDetail": {
                "TitleType": "01",
                "TitleElement": {
                    "TitleElementLevel": "01",
                    "TitlePrefix": "The",
                    "TitleWithoutPrefix": "Café",
                    "Subtitle": "A Novel",
                },
            },
            "Contributor": [
                {"SequenceNumber": 2, "ContributorRole": "B06", "PersonNameInverted": "Wu, Bo"},
                {
                    "SequenceNumber": 1,
                    "ContributorRole": "A01",
                    "NamesBeforeKey": "Ann",
                    "KeyNames": "Lee",
                },
                {"SequenceNumber": 3, "ContributorRole": "A36", "PersonName": "Cover Designer"},
            ],
            "Subject": {"SubjectSchemeIdentifier": "10", "SubjectCode": "FIC022020"},
        },
        CollateralDetail={
            "TextContent": [
                {"TextType": "03", "ContentAudience": "02", "Text": "For the trade."},
                {"TextType": "02", "ContentAudience": "00", "Text": "<p>A <em>wet</em> year.</p>"},
            ],
            "SupportingResource": {
                "ResourceContentType": "01",
                "ResourceVersion": {"ResourceLink": "https://pictures.example/a.jpg"},
            },
        },
        PublishingDetail={
            "Publisher": {"PublishingRole": "01", "PublisherName": "Coot"},
            "PublishingDate": {"PublishingDateRole": "01", "Date": "20990309"},
        },
    )
)
RELEASE_2 = '<!DOCTYPE ONIXMessage SYSTEM "onix-international.dtd">' + xml(
    ONIXMessage={
        "Header": {"DefaultCurrencyCode": "USD"},
        "Product": {
            "NotificationType": "03",
            "ProductIdentifier": {"ProductIDType": "02", "IDValue": "0306406152"},
            "ProductForm": "BB",
            "Series": {"TitleOfSeries": "Tides", "NumberWithinSeries": "Volume 2"},
            "Title": {"TitleType": "01", "TitleText": "The Caf&eacute;", "Subtitle": "A Novel"},
            "Contributor": [
                {"ContributorRole": "A01", "PersonName": "Ann Lee"},
                {"ContributorRole": "B06", "PersonName": "Bo Wu"},
            ],
            "BASICMainSubject": "FIC022020",
            "OtherText": {"TextTypeCode": "01", "Text": "<![CDATA[<p>A <i>wet</i> year.</p>]]>"},
            "MediaFile": {
                "MediaFileTypeCode": "04",
                "MediaFileLink": "https://pictures.example/a.jpg",
            },
            "PublisherName": "Coot",
            "PublicationDate": "20990309",
            "Measure": {"MeasureType": "08", "Measurement": "1250", "MeasureUnitCode": "gr"},
            "SupplyDetail": {"Price": {"PriceTypeCode": "01", "PriceAmount": "20"}},
        },
    }
)


@pytest.mark.parametrize(
    "text", [RELEASE_3, short_tags(RELEASE_3), RELEASE_2, short_tags(RELEASE_2)], ids=range(4)
)
def test_every_release_and_kind_of_tag_gives_the_same_book(run, text):
    assert "1 added" in run(text)
    edition, book = Edition.objects.get(), Book.objects.get()
    assert (book.title, book.byline) == ("The Café: A Novel", "Ann Lee, Bo Wu (translator)")
    assert (book.series.name, book.series_position, book.publisher.name) == ("Tides", 2, "Coot")
    assert (book.description, book.availability) == ("A *wet* year.", "preorder")
    assert {tag.slug for tag in book.tags.all()} == {"fiction", "mystery"}
    assert (edition.isbn, edition.format, edition.price) == (HARDBACK, "hardback", 20)
    assert (edition.weight, edition.release_date, edition.stock) == (1250, date(2099, 3, 9), 0)
    assert CoverLink.objects.get().url == "https://pictures.example/a.jpg"
    assert "1 unchanged" in run(
        text.replace('"1.0"?>', '"1.0" encoding="utf-16"?>').encode("utf-16")
    )


def test_the_price_is_the_retail_one_for_this_shop_today(run, set_shop):
    set_shop(country="US")
    prices = [
        price("1", kind="05"),
        price("2", currency="GBP"),
        price("3", PriceQualifier="10"),
        price("4", PriceDate={"PriceDateRole": "15", "Date": "20010101"}),
        price("5", PriceDate={"PriceDateRole": "14", "Date": "20990101"}),
        price("6", Territory={"CountriesIncluded": "CA MX"}),
        price("7"),
    ]
    said = run(feed(record(prices=prices), record(PAPERBACK, prices=prices[:4])))
    assert "Record 2: It has no retail price in USD" in said
    assert list(Edition.objects.order_by("pk").values_list("price", flat=True)) == [7, None]


def test_related_editions_are_one_book_within_a_feed_and_across_feeds(run):
    sequel = record("9780000000019", "Flood", RelatedMaterial=related(HARDBACK, "23"))
    run(feed(record(RelatedMaterial=related(PAPERBACK)), sequel, record(PAPERBACK, "EBB", "BC")))
    run(feed(record(OTHER, "Ebb (e-book)", "EA", RelatedMaterial=related(PAPERBACK, "13"))))
    assert {b.title: b.editions.count() for b in Book.objects.all()} == {"Ebb": 3, "Flood": 1}


def test_an_update_leaves_the_shops_stock_tags_and_used_copies_alone(run, make_book):
    make_book("used", isbn=HARDBACK, condition="good")
    make_book("new", isbn=HARDBACK, tags="staff pick", description="Ours.")
    subject = {"SubjectSchemeIdentifier": "20", "SubjectHeadingText": "sea; tides"}
    update = record(notice="04", ProductSupply={"SupplyDetail": {"Price": price("22")}})
    assert "1 updated" in run(feed(record(detail={"Subject": subject}), update))
    assert list(Edition.objects.order_by("pk").values_list("price", "stock")) == [(10, 5), (22, 5)]
    book = Book.objects.get(sku="new")
    assert (book.title, book.description, book.tags.count()) == ("Ebb", "Ours.", 3)


def test_a_deletion_takes_off_sale_only_what_the_shop_has_no_copies_of(run, make_book):
    make_book("none", isbn=HARDBACK, stock=0)
    make_book("some", isbn=PAPERBACK)
    said = run(feed(*(record(isbn, notice="05") for isbn in (HARDBACK, PAPERBACK, OTHER))))
    assert "stays on sale" in said and "0 added, 1 updated, 1 unchanged, 1 skipped" in said
    assert dict(Edition.objects.values_list("sku", "price")) == {"none": None, "some": 10}


def test_tests_and_secrets_are_skipped(run):
    secret = {"PublishingDate": {"PublishingDateRole": "09", "Date": "20990101"}}
    said = run(feed(record(notice="89"), record(PAPERBACK, PublishingDetail=secret), record(OTHER)))
    assert "test record" in said and "not be announced before 2099-01-01" in said
    assert Book.objects.get().isbn == OTHER


def test_no_dtd_or_entity_is_read(run, tmp_path):
    (tmp_path / "secret.txt").write_text("Secret")
    (tmp_path / "onix.dtd").write_text("This would be an error if it were read.")
    entities = f'<!ENTITY file SYSTEM "{tmp_path.as_uri()}/secret.txt"><!ENTITY many "many">'
    doctype = f'<!DOCTYPE ONIXMessage SYSTEM "{tmp_path.as_uri()}/onix.dtd" [{entities}]>'
    records = record(title="&file;"), record(PAPERBACK, "&many;"), record(OTHER)
    assert "the entity “&file;”" in run(feed(*records, doctype=doctype))
    assert Book.objects.get().title == "Ebb"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (feed(record(), record(OTHER))[:-60], "cut off"),
        ('<?xml version="1.0"?><rss><product/></rss>', "not an ONIX message"),
        ('<?xml version="1.0"?><Workbook/>', "not an ONIX message"),
    ],
    ids=range(3),
)
def test_a_file_that_is_no_whole_feed_changes_nothing(run, text, reason):
    with pytest.raises(Invalid, match=reason):
        run(text)
    assert not Book.objects.exists()


@pytest.mark.parametrize("name", ["onix3", "onix3-short"])
def test_editeurs_sample(command, shared_data, set_shop, name):
    set_shop(currency="GBP")
    command("import_books", shared_data / "onix" / f"single-book-{name}.xml")
    assert Edition.objects.values_list("book__title", "format", "weight", "pages").get() == (
        ("Roseanna", "paperback", 195, 245)
    )
    assert str(Edition.objects.get().price) == "7.99" and Book.objects.get().credits.count() == 4


def test_a_record_finds_the_book_that_the_shop_has_under_its_isbn(run, make_book):
    make_book("used", isbn=HARDBACK, condition="good")
    make_book("mistaken", isbn=PAPERBACK, format="hardback")
    assert "1 added, 1 updated" in run(feed(record(), record(PAPERBACK, form="BC")))
    assert list(Edition.objects.order_by("pk").values_list("book__sku", "format")) == [
        ("used", "print"),
        ("mistaken", "paperback"),
        ("used", "hardback"),
    ]


def test_what_is_for_another_market_a_rental_or_a_later_day_is_not_taken(run, set_shop):
    def supply(countries, *prices):
        market = {"Territory": {"CountriesIncluded": countries}}
        return {"Market": market, "SupplyDetail": {"Price": list(prices)}}

    set_shop(country="US")
    rental = price("2", PriceCondition={"PriceConditionType": "10"})
    later = {"ContentDateRole": "14", "Date": "20990101"}
    text = {"TextContent": {"TextType": "03", "Text": "Secret.", "ContentDate": later}}
    supplies = [supply("IN PK", price("3")), supply("US", rental, price("30"))]
    run(feed(record(ProductSupply=supplies, CollateralDetail=text)))
    assert Edition.objects.values_list("price", "book__description").get() == (30, "")


def test_two_publishers_may_give_one_work_id_and_a_cancelled_title_is_skipped(run):
    work = {"RelatedWork": {"WorkRelationCode": "01", "WorkIdentifier": {"IDValue": "1001"}}}
    titles = {HARDBACK: "Ebb", PAPERBACK: "Ebb", OTHER: "Flood"}
    cancelled = record(
        "9780000000019", ProductSupply={"SupplyDetail": {"ProductAvailability": "01"}}
    )
    run(feed(cancelled, *(record(*each, RelatedMaterial=work) for each in titles.items())))
    assert {b.title: b.editions.count() for b in Book.objects.all()} == {"Ebb": 2, "Flood": 1}


def test_a_volume_with_only_a_number_takes_the_title_of_its_set(run):
    elements = [
        {"TitleElementLevel": "02", "TitleText": "Tides"},
        {"TitleElementLevel": "01", "PartNumber": "Volume 2"},
    ]
    detail = {
        "TitleDetail": {"TitleType": "01", "TitleElement": elements},
        "Contributor": {"ContributorRole": "A01", "PersonNameInverted": "Lee, Al, Jr."},
    }
    run(feed(record(detail=detail)))
    assert Book.objects.values_list("title", "byline").get() == ("Tides, Volume 2", "Al Lee, Jr.")


def test_a_feed_does_not_reprice_a_signed_copy(run):
    run(f"sku,title,isbn,price,signed\ns,Ebb,{HARDBACK},90,yes\n")
    run(feed(record()))
    assert dict(Edition.objects.values_list("is_signed", "price")) == {True: 90, False: 20}
    assert Book.objects.count() == 1
