"""Merging books that are one work, and splitting them again."""
