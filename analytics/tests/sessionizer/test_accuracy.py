import pytest

from analytics.sessionizer import planner
from analytics.sessionizer.compare import Standard, find_paths, read_truth
from analytics.sessionizer.methods import adaptive, learner
from analytics.sessionizer.options import Options
from benchmarks.simulated_readers import HOST, simulate

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    simulate(folder, seed=7, readers=400)
    return folder


def scores(log, truth, methods, **settings):
    standard = Standard(read_truth(truth, settings["site"]))
    return [
        standard.score(find_paths(Options(logs=(str(log),), out="", method=method, **settings)))
        for method in methods
    ]


@pytest.mark.parametrize("has_topology", [True, False])
@pytest.mark.parametrize("log", ["combined.log", "common.log"])
def test_adaptive_is_best_on_simulated_readers(simulated, log, has_topology):
    best, *others = scores(
        simulated / log,
        simulated / "truth.csv",
        ("adaptive", "reading-time", "timeout"),
        site=HOST,
        topology=str(simulated / "topology") if has_topology else None,
    )
    assert best.visits.f1 > max(other.visits.f1 for other in others)
    assert best.paths.f1 > max(other.paths.f1 for other in others)


@pytest.mark.parametrize(("log", "recall"), [("common.log.gz", 0.87), ("combined.log.gz", 0.99)])
def test_adaptive_beats_reading_time_on_wikispeedia(shared_data, log, recall):
    folder = shared_data / "wikispeedia"
    new, old = scores(
        folder / log,
        folder / "true-paths.csv.gz",
        ("adaptive", "reading-time"),
        site="wiki.example",
        clean="minimal",
        topology=str(folder / "topology"),
    )
    assert new.paths.f1 > old.paths.f1
    assert new.paths.recall > recall
    assert new.visits.f1 >= old.visits.f1


def test_timeout_scores_as_wikispeedia_does_with_no_completion(shared_data):
    folder = shared_data / "wikispeedia"
    log, truth = folder / "common.log.gz", folder / "true-paths.csv.gz"
    [(_, paths)] = scores(log, truth, ["timeout"], site="wiki.example", clean="minimal")
    assert (round(paths.precision, 3), round(paths.recall, 3)) == (0.853, 0.668)


def test_buckets_change_nothing_when_habits_come_from_a_sample(simulated, monkeypatch):
    monkeypatch.setattr(learner, "SAMPLE_HITS", 1000)
    monkeypatch.setattr(learner, "HITS_PER_VISITOR", 30)
    monkeypatch.setattr(adaptive, "BATCH_HITS", 60)
    settings = {"site": HOST, "out": "", "method": "adaptive"}
    options = Options(
        logs=(str(simulated / "common.log"),), topology=str(simulated / "topology"), **settings
    )
    in_one_bucket = find_paths(options)
    monkeypatch.setattr(planner, "LOG_BYTES_PER_BUCKET", 50_000)
    assert find_paths(options).equals(in_one_bucket)
    assert in_one_bucket.height > 1000


def test_the_simulation_depends_on_its_seed_alone(tmp_path):
    logs = []
    for seed in (1, 1, 2):
        simulate(tmp_path, seed, readers=5)
        logs.append((tmp_path / "combined.log").read_text())
    assert logs[0] == logs[1] != logs[2]
