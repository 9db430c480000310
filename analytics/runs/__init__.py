"""The sessionizer's stages as Celery chords, with their state kept in SQL."""
