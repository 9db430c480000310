"""Imports EPUBs as chapters, and builds EPUBs from chapters for buyers to download."""
