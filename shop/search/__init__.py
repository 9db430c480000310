"""Finding books by words and tags, and autocomplete for the search box."""
