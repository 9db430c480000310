from io import BytesIO

import pytest
from PIL import Image

from shop.chapters import services


@pytest.fixture
def png():
    Image.new("RGB", (40, 30), "teal").save(data := BytesIO(), "PNG")
    return data.getvalue()


@pytest.fixture
def draft(make_book):
    return services.write_chapter(make_book("a"), title="One", markdown="First.", publish_at=None)
