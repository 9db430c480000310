"""The ways of cutting hits into visits and completing their paths."""
