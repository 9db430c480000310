"""Backing a site up, restoring it, and upgrading its database."""
