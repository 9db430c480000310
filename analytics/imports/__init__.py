"""Imports and ships other servers' access logs, so that each line counts once."""
