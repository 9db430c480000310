"""What every app builds on. It has no tables of its own and imports no other app."""
