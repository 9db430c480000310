"""Book clubs: conversations of any size, with a public page and moderators."""
