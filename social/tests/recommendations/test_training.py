import csv

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from scipy import sparse

from social.graph.services import follow_member
from social.recommendations import store, training
from social.recommendations.ranking import DEFAULT_BLEND, SIGNALS
from social.recommendations.tasks import refresh_recommendations
from social.shelves.services import change_entry


def test_an_empty_shop_has_a_model_and_empty_lists(ann, listed):
    training.refresh_model()
    assert store.current_model() is not None
    assert listed(ann) == {}


def test_beat_refreshes_only_after_a_change_and_a_rest(shop, ann, like, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_FACTOR", 0)
    refresh_recommendations()
    assert not training.refresh_if_due()
    like(ann, shop["oven"])
    monkeypatch.setattr(training, "PAUSE_FACTOR", 10**6)
    assert training.refresh_if_due()
    assert store.current_model().likings.count.sum() == 15
    like(ann, shop["tide"])
    assert not training.refresh_if_due()


def test_a_like_made_private_leaves_the_model(shop, ann, like, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_FACTOR", 0)
    like(ann, shop["oven"])
    training.refresh_model()
    change_entry(ann, shop["oven"], audience="only-me")
    assert training.refresh_if_due()
    assert store.current_model().likings.count.sum() == 14


def test_a_damaged_model_is_passed_over_and_built_again(shop, ann, listed, settings):
    training.refresh_model()
    (settings.MODEL_FOLDER / store.LINK / "model.blend.npy").write_bytes(b"")
    assert set(listed(ann).values()) == {"From our shelves"}
    assert training.refresh_if_due()
    assert "A favourite of readers here" in listed(ann).values()
    assert len(list(settings.MODEL_FOLDER.glob("model-*"))) == 1


def test_the_predicted_weights_are_a_ridge_regression_on_the_other_books(make_book):
    for number in range(6):
        make_book(f"b{number}")
    chance = np.random.default_rng(1)
    likes = np.array([chance.permutation([1, 1, 1, 0, 0, 0]) for _ in range(40)], np.float32)
    learned = training.learn_neighbours(training.read_catalogue(), sparse.csr_array(likes))
    cells = learned.predicted.take(np.arange(1, 6))
    others = likes[:, 1:]
    expected = np.linalg.solve(
        others.T @ others + training.RIDGE * np.eye(5), others.T @ likes[:, 0]
    )
    assert cells.value[cells.column == 0] == pytest.approx(expected, abs=1e-5)


def test_the_blend_learns_that_authors_mean_nothing_to_these_readers(make_book):
    for number in range(40):
        make_book(f"b{number}", authors=f"Author {number % 10}")
    chance = np.random.default_rng(2)
    likes = np.array([chance.permutation([1] * 5 + [0] * 35) for _ in range(600)], np.float32)
    blend = training.learn_blend(training.read_catalogue(), sparse.csr_array(likes))
    typical = dict.fromkeys(SIGNALS, 0.0)
    typical |= {"author": 1, "books_by_author": 0.7, "liked_by_author": 4.1, "authors_best": -1.4}
    assert DEFAULT_BLEND @ list(typical.values()) > 0.8
    assert abs(blend @ list(typical.values())) < 0.3


def test_recommend_writes_the_lists_that_pages_show(shop, ann, bob, like, listed, tmp_path):
    like(ann, shop["tide"])
    follow_member(bob, ann)
    out = tmp_path / "lists.csv"

    def rows(kind):
        call_command("recommend", kind, top=2, out=out)
        header, *found = csv.reader(out.read_text().splitlines())
        assert header == ["member", "rank", "item", "reason"]
        return [row[1:] for row in found if row[0] == "ann"]

    assert rows("books") == [[str(n), *pair] for n, pair in enumerate(listed(ann, 2).items(), 1)]
    assert rows("books")[0][1] == "reef"
    assert out.stat().st_mode & 0o077 == 0
    assert rows("people")[0] == ["1", "bob", "Follows you"]


@pytest.mark.parametrize(("top", "message"), [(0, "--top must be"), (1, "Cannot write")])
def test_recommend_explains_a_mistake(db, tmp_path, top, message):
    with pytest.raises(CommandError, match=message):
        call_command("recommend", "books", top=top, out=tmp_path / "missing" / "lists.csv")


def test_threads_that_ask_at_once_share_one_opened_model(shop, race):
    training.refresh_model()
    store._open.cache_clear()
    first, *others = race([store.current_model] * 8)
    assert first is not None and all(model is first for model in others)
