"""Reporting messages, groups, clubs, profiles and reviews, and cleaning up after spam."""
