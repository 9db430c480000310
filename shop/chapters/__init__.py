"""A book's chapters: writing, scheduling and ordering them, and which of them are free."""
