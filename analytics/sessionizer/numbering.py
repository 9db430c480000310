import polars as pl

_BYTES_BESIDES_TEXT = 100


class Numbering:
    """Gives strings the numbers 0, 1, 2... and holds each string once."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars forgets its categories as soon as no column uses them.
        self._keep_alive = pl.Series(dtype=pl.Categorical(self._categories))
        self.count = self.size = 0  # Of the strings that `add` has seen, and roughly their bytes.

    def number(self, strings: pl.Expr) -> pl.Expr:
        return strings.cast(self._keep_alive.dtype).to_physical().cast(pl.Int32)

    def add(self, strings: pl.Series) -> pl.Series:
        """As `number`, but at once, and keeping count."""
        numbers = strings.cast(self._keep_alive.dtype).to_physical().cast(pl.Int32)
        if isinstance(last := numbers.max(), int) and last >= self.count:
            first, self.count = self.count, last + 1
            new = self.names_from(first)
            self.size += int(new.estimated_size()) + _BYTES_BESIDES_TEXT * len(new)
        return numbers

    def names(self) -> pl.Series:
        """Every string seen so far, at the position of its number."""
        return self._categories.to_series()

    def names_from(self, first: int) -> pl.Series:
        """A quicker `names()[first:]`, for strings that were given to `add`."""
        numbers = pl.int_range(first, self.count, dtype=pl.UInt32)
        return pl.select(numbers.cat.to(self._keep_alive.dtype).cast(pl.String)).to_series()
