"""The traffic reports that staff see at /analytics/, and their CSV exports and API."""
