"""Each member's library: what they want to read, have read and like, and who may see it."""
