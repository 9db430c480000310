"""Members' follows, shelves, reviews, feeds, recommendations and library imports."""
