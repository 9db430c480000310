"""Books, with their authors, series, publishers, tags, covers and e-book files."""
