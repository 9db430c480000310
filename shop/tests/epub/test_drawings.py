import pytest
from PIL import Image

from shop.tests.epub.helpers import epub

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 40"><text y="30" {}>{}</text></svg>'


@pytest.fixture(autouse=True)
def no_system_fonts(tmp_path, monkeypatch):
    (config := tmp_path / "fonts.conf").write_text(
        f"<fontconfig><dir>{tmp_path}</dir></fontconfig>"
    )
    monkeypatch.setenv("FONTCONFIG_FILE", str(config))


@pytest.mark.parametrize("family", ["", "Garamond", "serif", "sans-serif", "monospace", "cursive"])
def test_text_is_drawn_on_a_server_with_no_fonts(read, family):
    style = f'font-family="{family}"' if family else ""
    book = read(epub({"a": SVG.format(style, "Łódź, Αθήνα, Київ")}))
    [picture] = book.chapters[0].pictures.values()
    with Image.open(picture.file) as image:
        assert image.getbbox()
    assert "no font" not in book.remarks


def test_letters_that_no_font_has_are_named_and_kept_in_the_description(read):
    book = read(epub({"a": SVG.format("", "Map of 红楼 مصر")}))
    assert "no font" in book.remarks
    assert all(letter in book.remarks for letter in "红楼مصر")
    assert 'alt="Map of 红楼 مصر"' in book.html[0]
