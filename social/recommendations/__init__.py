"""Books for you, "readers also liked", and people you may know."""
