"""The reduce stage: a bucket's hits to rows of visits and paths."""
