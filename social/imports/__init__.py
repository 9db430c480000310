"""Bringing shelves in from elsewhere: a member's own export, or a whole community's likes."""
