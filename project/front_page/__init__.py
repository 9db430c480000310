"""The front page, as a list of sections that the owner arranges."""
