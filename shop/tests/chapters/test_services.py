from functools import partial
from io import BytesIO

import pytest
from django.utils import timezone
from PIL import Image

from core import images
from core.errors import Conflict, Invalid
from shop.catalogue.models import Book, private_files
from shop.catalogue.services import delete_books
from shop.chapters import services
from shop.chapters.models import Chapter, Manuscript


def order():
    positions, numbers = zip(*Chapter.objects.values_list("position", "number"), strict=True)
    assert list(positions) == list(range(1, len(positions) + 1))
    return list(numbers)


def edit(chapter, **changes):
    values = {"title": chapter.title, "publish_at": chapter.publish_at, **changes}
    return services.edit_chapter(chapter, version=chapter.version, **values)


def test_moving_keeps_addresses_and_closes_gaps(make_manuscript):
    one, _, _, four = make_manuscript("a", chapters=4).chapters.all()
    services.move_chapter(one, 3)
    assert order() == [2, 3, 1, 4]
    services.move_chapter(four, -5)
    assert order() == [4, 2, 3, 1]
    services.move_chapter(four, 99)
    assert order() == [2, 3, 1, 4]


def test_a_deleted_chapters_number_is_not_used_again(make_manuscript):
    manuscript = make_manuscript("a")
    for chapter in manuscript.chapters.all():
        services.delete_chapter(chapter)
    assert not Book.objects.get().has_chapters
    services.write_chapter(manuscript.book, title="New", markdown="Text", publish_at=None)
    assert order() == [4] and Book.objects.get().has_chapters


def test_deleting_a_free_chapter_opens_no_paid_one(make_manuscript):
    services.delete_chapter(make_manuscript("a", free=2).chapters.first())
    assert [chapter.is_free for chapter in Chapter.objects.all()] == [True, False]


def test_moving_a_free_chapter_out_of_the_sample_opens_no_paid_one(make_manuscript):
    services.move_chapter(make_manuscript("a", free=2).chapters.first(), 3)
    assert [chapter.is_free for chapter in Chapter.objects.all()] == [True, False, False]


def test_buyers_are_not_left_with_nothing(make_manuscript, buy_ebook, ann):
    manuscript = make_manuscript("a", chapters=1)
    buy_ebook(ann, Book.objects.get())
    with pytest.raises(Conflict, match="buyers"):
        services.delete_chapter(manuscript.chapters.get())
    assert order() == [1]


@pytest.mark.parametrize(
    ("change", "matches"),
    [
        (edit, True),
        (lambda chapter: services.schedule_chapter(chapter, None), True),
        (partial(services.move_chapter, position=1), True),
        (
            lambda c: services.set_chapter_options(
                c.manuscript.book, free_chapters=2, is_serial=True
            ),
            True,
        ),
        (partial(edit, title="Other"), False),
        (partial(services.move_chapter, position=2), False),
        (services.delete_chapter, False),
    ],
)
def test_the_file_matches_until_the_chapters_differ(make_manuscript, change, matches):
    chapter = make_manuscript("a", chapters=2).chapters.first()
    Manuscript.objects.update(matches_file=True)
    Chapter.objects.update(in_file=True)
    change(chapter)
    assert Manuscript.objects.get().matches_file == matches


def test_an_imported_text_cannot_be_written_over(make_manuscript):
    with pytest.raises(Conflict, match="EPUB"):
        edit(make_manuscript("a", chapters=1).chapters.get(), markdown="Mine")


def test_an_empty_chapter_is_not_published(draft):
    with pytest.raises(Invalid, match="draft"):
        edit(draft, markdown="", publish_at=timezone.now())
    assert Chapter.objects.get().markdown == "First."


def test_of_two_editors_at_once_one_is_told(draft, race):
    results = race([partial(edit, draft, markdown=text) for text in ("Mine.", "Yours.")])
    (saved,) = (result for result in results if isinstance(result, Chapter))
    assert Chapter.objects.get().markdown == saved.markdown


def test_simultaneous_writes_leave_the_order_whole(make_manuscript, race):
    manuscript = make_manuscript("a", chapters=4)
    one, two, _, four = manuscript.chapters.all()
    write = partial(services.write_chapter, manuscript.book, markdown="Text", publish_at=None)
    moves = [partial(services.move_chapter, one, 4), partial(services.move_chapter, four, 1)]
    writes = [partial(write, title=title) for title in "XY"]
    race([*moves, *writes, partial(services.delete_chapter, two)])
    assert sorted(order()) == [1, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "delete",
    [
        lambda chapter: services.remove_picture(chapter, "map.webp"),
        services.delete_chapter,
        lambda chapter: delete_books([chapter.manuscript_id]),
    ],
)
def test_a_pictures_file_goes_with_it(draft, png, delete):
    file = services.add_picture(draft, "Map.png", images.resize(png)).file.name
    assert private_files().exists(file)
    delete(draft)
    assert not private_files().exists(file)


def test_a_file_that_another_chapter_shows_stays(draft, png):
    file = services.add_picture(draft, "map.png", images.resize(png)).file.name
    other = services.write_chapter(draft.manuscript.book, title="Two", markdown="", publish_at=None)
    other.illustrations.create(name="map.webp", file=file)
    services.delete_chapter(draft)
    assert private_files().exists(file)


def test_pictures_get_names_of_their_own_up_to_a_limit(draft, png, monkeypatch):
    monkeypatch.setattr(services, "MAX_PICTURES", 2)
    edit(draft, markdown="![](images/picture-2.webp)")
    add = partial(services.add_picture, draft, "지도.png", images.resize(png))
    Image.new("RGB", (9, 9)).save(other := BytesIO(), "PNG")
    another = partial(services.add_picture, draft, "지도.png", images.resize(other.getvalue()))
    assert [add().name, add().name, another().name] == ["picture.webp"] * 2 + ["picture-2.webp"]
    with pytest.raises(Conflict, match="shows"):
        services.remove_picture(draft, "picture-2.webp")
    with pytest.raises(Invalid, match="at most 2"):
        services.add_picture(draft, "third.png", images.resize(png))
