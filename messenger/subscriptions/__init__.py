"""Subscriptions to a book or an author: notices, mail and Atom feeds of new chapters."""
