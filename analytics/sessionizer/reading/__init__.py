"""Finding the logs, recognising them, and sharing them out."""
