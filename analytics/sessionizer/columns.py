"""Operations on Polars columns of strings: URLs to pages, interning and memoising."""

from collections.abc import Callable, Collection
from functools import lru_cache, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import uris
from analytics.sessionizer.options import MEBIBYTE

_decode = lru_cache(maxsize=50_000)(uris.decode)

_BYTES_BESIDES_TEXT = 100
_SESSION_ID = r"(?i);(?:j|php)?sess(?:ion)?id=[^/;]*"

MAX_MEMO_BYTES = 32 * MEBIBYTE


def site_targets(addresses: pl.Series, site: str) -> pl.Series:
    """Each absolute URL without its scheme and host; null where the host is not the site's."""
    # Nearly all begin in one of a few ways, which are many times quicker to strip than to match.
    host = uris.bare_host(site)
    usual = (f"{scheme}://{www}{host}" for scheme in ("https", "http") for www in ("", "www."))
    some = addresses.head(200).drop_nulls().to_list()
    origin = max(usual, key=lambda start: sum(address.startswith(start) for address in some))
    unusual = (~addresses.str.starts_with(f"{origin}/")).arg_true()
    targets = addresses.str.strip_prefix(origin)
    if unusual.is_empty():
        return targets
    return targets.scatter(unusual, _matched_targets(addresses.gather(unusual), site))


def _matched_targets(addresses: pl.Series, site: str) -> pl.Series:
    origin = rf"^(?:[A-Za-z][A-Za-z0-9+.-]*:)?//(?:[^/?#@]*@)?{uris.host_pattern(site)}"
    address = pl.col("address")
    target = address.str.replace(origin + "/?", "/")
    on_site = address.str.contains(origin + "(?:[/?#]|$)")
    return addresses.to_frame("address").select(pl.when(on_site).then(target)).to_series()


def request_targets(targets: pl.Series, site: str) -> pl.Series:
    """As `site_targets`, for a column in which most values are paths already."""
    absolute = (~targets.str.starts_with("/")).arg_true()
    if absolute.is_empty():
        return targets
    return targets.clone().scatter(absolute, site_targets(targets.gather(absolute), site))


def raw_paths(targets: pl.Series) -> pl.Series:
    """Targets without query, fragment or session id, still percent-encoded."""
    paths = _before(_before(targets, "#"), "?")
    has_session = paths.str.contains(";", literal=True).any()
    return paths.str.replace_all(_SESSION_ID, "") if has_session else paths


def percent_decode(paths: pl.Series) -> pl.Series:
    is_encoded = paths.str.contains("%", literal=True)
    if not is_encoded.any():
        return paths
    encoded = paths.filter(is_encoded).unique()
    return paths.replace(encoded, pl.Series([_decode(path) for path in encoded]))


def normalise_unicode(names: pl.Series) -> pl.Series:
    """Some systems save é as two characters."""
    is_ascii = (names.str.len_bytes() == names.str.len_chars()).all()
    return names if is_ascii else names.str.normalize("NFC")


def pages_of(targets: pl.Series, keep_query: Collection[str]) -> pl.Series:
    return with_kept_query(percent_decode(raw_paths(targets)), targets, keep_query)


def with_kept_query(paths: pl.Series, targets: pl.Series, keep_query: Collection[str]) -> pl.Series:
    if not keep_query:
        return paths
    queries = _before(targets, "#").str.splitn("?", 2).struct[1].fill_null("")
    return paths + map_distinct(queries, partial(uris.kept_query, names=keep_query), pl.String)


def map_distinct(
    values: pl.Series, function: Callable[[str], object], returns: type[pl.DataType]
) -> pl.Series:
    """Call Python once for each distinct value: a log repeats itself a great deal."""
    distinct = values.drop_nulls().unique()
    results = pl.Series([function(value) for value in distinct], dtype=returns)
    return values.replace_strict(distinct, results, default=None, return_dtype=returns)


def _before(values: pl.Series, mark: str) -> pl.Series:
    if not values.str.contains(mark, literal=True).any():
        return values
    return values.str.splitn(mark, 2).struct[0]


class Interner:
    """Gives each distinct string a number: 0, 1, 2 and so on."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars forgets its categories as soon as no column uses them.
        self._keep_alive = pl.Series(dtype=pl.Categorical(self._categories))
        self._added = pl.Series(dtype=pl.String)
        self.count = self.size = 0  # Of the strings that `add` has seen, and roughly their bytes.

    def number(self, strings: pl.Expr) -> pl.Expr:
        return strings.cast(self._keep_alive.dtype).to_physical().cast(pl.Int32)

    def add(self, strings: pl.Series) -> pl.Series:
        """Like `number`, but eager, and it updates `count` and `size`."""
        numbers = strings.cast(self._keep_alive.dtype).to_physical().cast(pl.Int32)
        if isinstance(last := numbers.max(), int) and last >= self.count:
            fresh = pl.Series(np.arange(self.count, last + 1, dtype=np.uint32))
            new = fresh.cat.to(self._keep_alive.dtype).cast(pl.String)
            self._added.append(new)
            self.count = last + 1
            self.size += int(new.estimated_size()) + _BYTES_BESIDES_TEXT * len(new)
        return numbers

    def names(self) -> pl.Series:
        """Every string seen so far, at the position of its number."""
        return self._categories.to_series()

    def names_from(self, first: int) -> pl.Series:
        """A quicker `names()[first:]`, for strings that were given to `add`."""
        return self._added[first:].rechunk()


class Memo:
    """Calls `compute` once for each distinct string. It returns a row for each string given."""

    def __init__(self, compute: Callable[[pl.Series], pl.DataFrame]) -> None:
        self._compute = compute
        self._clear()

    def _clear(self) -> None:
        self._interner = Interner()
        self._rows = self._compute(pl.Series(dtype=pl.String))

    def look_up(self, texts: pl.Series) -> tuple[pl.DataFrame, NDArray[np.int32]]:
        """All the rows computed so far, and the index of each text's row."""
        if self._interner.size > MAX_MEMO_BYTES:
            self._clear()
        numbers = self._interner.add(texts).to_numpy()
        if self._interner.count > self._rows.height:
            new = self._interner.names_from(self._rows.height)
            self._rows = pl.concat([self._rows, self._compute(new)], rechunk=True)
        return self._rows, numbers
