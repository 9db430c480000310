"""A made-up catalogue as a publisher's feed and as another shop's export."""

from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.harness import rows_of, write_csv

BLURB = "<p>Of <em>{title}</em>, by {authors}.</p><p>It has all of these in it: {tags}.</p>"
CONTRIBUTOR = (
    "<Contributor><ContributorRole>A01</ContributorRole><PersonName>{}</PersonName></Contributor>"
)
TITLE = (
    "<TitleDetail><TitleType>01</TitleType><TitleElement><TitleElementLevel>{}</TitleElementLevel>"
    "{}<TitleText>{}</TitleText></TitleElement></TitleDetail>"
)
PRODUCT = """<Product><RecordReference>{sku}</RecordReference>
<NotificationType>03</NotificationType>
<ProductIdentifier><ProductIDType>15</ProductIDType><IDValue>{isbn}</IDValue></ProductIdentifier>
<DescriptiveDetail><ProductComposition>00</ProductComposition><ProductForm>BC</ProductForm>
{collection}{title_detail}{contributors}
<Language><LanguageRole>01</LanguageRole><LanguageCode>{language}</LanguageCode></Language>
<Subject><SubjectSchemeIdentifier>20</SubjectSchemeIdentifier>
<SubjectHeadingText>{tags}</SubjectHeadingText></Subject></DescriptiveDetail>
<CollateralDetail><TextContent><TextType>03</TextType><ContentAudience>00</ContentAudience>
<Text textformat="05">{blurb}</Text></TextContent></CollateralDetail>
<PublishingDetail><Publisher><PublishingRole>01</PublishingRole>
<PublisherName>{publisher}</PublisherName></Publisher><PublishingStatus>04</PublishingStatus>
<PublishingDate><PublishingDateRole>01</PublishingDateRole><Date>{year}0309</Date></PublishingDate>
</PublishingDetail><ProductSupply><SupplyDetail><ProductAvailability>21</ProductAvailability>
<Price><PriceType>01</PriceType><PriceAmount>{price}</PriceAmount><CurrencyCode>USD</CurrencyCode>
</Price></SupplyDetail></ProductSupply></Product>
"""
SHOPIFY = {
    "Handle": "{sku}",
    "Title": "{title}",
    "Body (HTML)": BLURB,
    "Vendor": "{publisher}",
    "Tags": "{tags}",
    "Status": "active",
    "Option1 Name": "Title",
    "Option1 Value": "Default Title",
    "Variant SKU": "{sku}",
    "Variant Inventory Tracker": "shopify",
    "Variant Inventory Qty": "{stock}",
    "Variant Price": "{price}",
    "Variant Barcode": "'{isbn}",
    "Image Src": "https://pictures.example/{sku}.jpg",
    "Author (product.metafields.custom.author)": "{authors}",
}


def write_onix(table: Path) -> Path:
    with (path := table.with_suffix(".xml")).open("w", encoding="utf-8") as file:
        file.write('<ONIXMessage release="3.0" xmlns="http://ns.editeur.org/onix/3.0/reference">')
        for cells in rows_of(table):
            book = {name: escape(cell) for name, cell in cells.items()}
            number = f"<PartNumber>{book['series_position']}</PartNumber>"
            series = "<CollectionType>10</CollectionType>" + TITLE.format(
                "02", number, book["series"]
            )
            book |= {
                "collection": f"<Collection>{series}</Collection>" if book["series"] else "",
                "title_detail": TITLE.format("01", "", book["title"]),
                "contributors": "".join(map(CONTRIBUTOR.format, book["authors"].split("; "))),
                "blurb": BLURB.format_map(book),
            }
            file.write(PRODUCT.format_map(book))
        file.write("</ONIXMessage>")
    return path


def write_shopify(table: Path) -> Path:
    rows = ([cell.format_map(book) for cell in SHOPIFY.values()] for book in rows_of(table))
    return write_csv("shopify.csv", SHOPIFY, rows)
