import random

import numpy as np
import pytest

from analytics.sessionizer import reducer
from analytics.sessionizer.methods.base import NEW_PATH, RELOAD


def texts(batches):
    return [
        row.tolist()
        for rows in batches
        for row in np.split(rows.steps, np.cumsum(rows.lengths)[:-1])
    ]


def test_a_path_past_the_limit_is_cut_whatever_the_method_says(monkeypatch):
    monkeypatch.setattr(reducer, "MAX_PATH_PAGES", 3)
    parents = np.array([NEW_PATH, 0, 1, 2, 3, 1, 5], np.int32)
    trees = reducer.Forest(np.arange(7, dtype=np.int32), parents)
    assert texts(trees.paths()) == [[0, 1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("seed", range(20))
def test_paths_and_trails_are_those_of_a_plain_walk(monkeypatch, seed):
    monkeypatch.setattr(reducer, "BATCH_STEPS", 16)
    rng = random.Random(seed)
    parents, bounds, paths, trails = [], [], [], []
    for hit in range(120):
        step = (
            rng.choice(["visit", "path", "reload", "back", "back", *["on"] * 6]) if hit else "visit"
        )
        if step == "reload":
            parents.append(RELOAD)
            continue
        if step == "visit":
            bounds.append(hit)
            trails.append([])
        if step in ("visit", "path"):
            paths.append([])
        elif step == "back" and len(path := paths[-1]) > 1:
            kept = rng.randrange(1, len(path))
            trails[-1] += [~page for page in reversed(path[kept - 1 : -1])]
            paths.append(path[:kept])
        parents.append(paths[-1][-1] if paths[-1] else NEW_PATH)
        paths[-1].append(hit)
        trails[-1].append(hit)

    trees = reducer.Forest(np.arange(120, dtype=np.int32), np.array(parents, np.int32))
    assert texts(trees.paths()) == paths
    assert texts(trees.trails(np.array([*bounds, 120], np.int32))) == trails
