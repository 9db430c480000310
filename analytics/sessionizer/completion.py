"""Path completion: puts back the Back steps, which leave no line in a log."""

from collections.abc import Iterator

from analytics.sessionizer.hits import Hits
from analytics.sessionizer.methods.base import Method

MAX_PATH_PAGES = 500
MAX_TRAIL_STEPS = 10_000

# Its pages, and the positions of its first and last hits.
Walked = tuple[list[int], int, int]


class Walker:
    def __init__(self, hits: Hits, method: Method) -> None:
        self._pages, self._referrers = hits.page.data, hits.referrer.data
        self._anchor = method.anchor

    def paths(self, first: int, stop: int, trail: list[int]) -> Iterator[Walked]:
        """The paths of the visit whose hits are `range(first, stop)`.

        Its steps are added to `trail`, a step back to page p as ~p. Once the trail has passed
        MAX_TRAIL_STEPS it stops growing.
        """
        pages, referrers, find_anchor = self._pages, self._referrers, self._anchor
        path, began = [pages[first]], first
        trail.append(pages[first])
        for hit in range(first + 1, stop):
            page, referrer, last = pages[hit], referrers[hit], path[-1]
            if page == last:
                continue  # A reload.
            anchor = len(path) - 1 if referrer == last else find_anchor(path, page, referrer)
            if anchor is None or anchor + 1 == MAX_PATH_PAGES:
                yield path, began, hit - 1
                path, began = [], hit
            elif anchor + 1 < len(path):
                yield path, began, hit - 1
                trail += [~earlier for earlier in reversed(path[anchor:-1])]
                path = path[: anchor + 1]
            path.append(page)
            trail.append(page)
            if len(trail) > MAX_TRAIL_STEPS:
                del trail[MAX_TRAIL_STEPS + 1 :]
        yield path, began, stop - 1
