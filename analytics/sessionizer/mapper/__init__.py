"""The map stage: blocks of lines to hits, by bucket."""
