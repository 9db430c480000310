import random
import struct
import zlib
from io import BytesIO

import pytest
from PIL import Image, ImageCms

from core import images
from core.errors import Invalid


def saved(image, format="PNG", **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def largest(data):
    resized = images.resize(data)
    return Image.open(BytesIO(resized.by_width[resized.size[0]]))


def png_claiming(width, height):
    data = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("size", "sizes"),
    [
        ((2000, 3000), [(120, 180), (240, 360), (480, 720), (960, 1440)]),
        ((300, 200), [(120, 80), (240, 160), (300, 200)]),
        ((5000, 1), [(120, 1), (240, 1), (480, 1), (960, 1)]),
        ((1, 5000), [(1, 1440)]),
    ],
)
def test_a_picture_is_kept_in_a_few_sizes_and_never_enlarged(size, sizes):
    resized = images.resize(saved(Image.new("RGB", size), "JPEG"))
    assert [Image.open(BytesIO(data)).size for data in resized.by_width.values()] == sizes


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_photograph_is_turned_upright_and_tells_nothing_of_its_maker(format):
    photo, exif = Image.new("RGB", (60, 40), "white"), Image.Exif()
    photo.paste("black", (0, 0, 30, 40))
    exif.update({0x0112: 6, 0x013B: "A. Photographer"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = largest(saved(photo, format, exif=exif, icc_profile=profile))
    assert image.size == (40, 60)
    assert image.getpixel((20, 5))[0] < 20 < 235 < image.getpixel((20, 55))[0]
    assert not image.info.keys() & {"exif", "xmp", "icc_profile"}


@pytest.mark.parametrize(
    ("mode", "colour", "format", "shown"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0, 255)),
        ("P", (0, 0, 255), "GIF", (0, 0, 255, 255)),
        ("RGBA", (255, 0, 0, 128), "PNG", (255, 0, 0, 128)),
        ("LA", (200, 128), "PNG", (200, 200, 200, 128)),
        ("I;16", 32896, "PNG", (128, 128, 128, 255)),
        ("I;16B", 32896, "TIFF", (128, 128, 128, 255)),
        ("F", 0.5, "TIFF", (128, 128, 128, 255)),
        ("1", 1, "BMP", (255, 255, 255, 255)),
        ("RGB", (0, 128, 0), "AVIF", (0, 128, 0, 255)),
    ],
)
def test_every_kind_of_picture_keeps_its_colour(mode, colour, format, shown):
    image = largest(saved(Image.new(mode, (16, 16), colour), format))
    assert image.convert("RGBA").getpixel((8, 8)) == pytest.approx(shown, abs=5)


def test_an_animation_becomes_its_first_frame():
    red, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    image = largest(saved(red, "GIF", save_all=True, append_images=[blue]))
    assert (image.n_frames, image.getpixel((8, 8))) == (1, pytest.approx((255, 0, 0), abs=5))


def test_a_broken_colour_profile_is_ignored():
    assert largest(saved(Image.new("RGB", (9, 9)), "JPEG", icc_profile=b"junk")).size == (9, 9)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"", "not a JPEG"),
        (lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>', "not a JPEG"),
        (lambda: saved(Image.effect_noise((99, 99), 50), "JPEG")[:2000], "damaged"),
        (lambda: png_claiming(9000, 9000), "at most 64 megapixels"),
        (lambda: png_claiming(100_000, 100_000), "at most 64 megapixels"),
        (lambda: png_claiming(1, 20_001), "20000 pixels to a side"),
        (lambda: bytes(images.MAX_BYTES + 1), "at most 30 MB"),
    ],
)
def test_what_is_no_usable_picture_is_refused_with_the_reason(make, reason):
    with pytest.raises(Invalid, match=reason):
        images.resize(make())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF"])
def test_a_damaged_file_is_read_or_refused(format):
    chance, refused = random.Random(4), 0
    for _ in range(25):
        data = bytearray(saved(Image.linear_gradient("L").resize((16, 16)), format))
        for place in chance.sample(range(len(data)), 4):
            data[place] ^= 1 << chance.randrange(8)
        try:
            assert largest(bytes(data)).format == "WEBP"
        except Invalid:
            refused += 1
    assert refused


def test_the_name_follows_the_content_and_a_cut_file_is_mended(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    red, blue = (images.resize(saved(Image.new("RGB", (9, 9), c))) for c in ("red", "blue"))
    picture = red.store("x/a")
    (tmp_path / picture.paths[9]).write_bytes(b"RI")
    assert picture == red.store("x/a") != blue.store("x/a")
    assert (tmp_path / picture.paths[9]).read_bytes() == red.by_width[9]
    assert len(list(tmp_path.rglob("*.webp"))) == 2
