import polars as pl


class Numbering:
    """Gives strings the numbers 0, 1, 2... and holds each string once."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars forgets its categories as soon as no column uses them.
        self._keep_alive = pl.Series(dtype=pl.Categorical(self._categories))

    def number(self, strings: pl.Expr) -> pl.Expr:
        return strings.cast(self._keep_alive.dtype).to_physical().cast(pl.Int32)

    def names(self) -> pl.Series:
        """Every string seen so far, at the position of its number."""
        return self._categories.to_series()

    def names_between(self, first: int, stop: int) -> pl.Series:
        numbers = pl.int_range(first, stop, dtype=pl.UInt32, eager=True)
        return numbers.cat.to(self._keep_alive.dtype).cast(pl.String)
