"""Conversations, book clubs and notices, and their delivery to members."""
