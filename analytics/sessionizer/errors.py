class SessionizerError(Exception):
    """A fault in the input or its surroundings, worded for the person who can mend it."""
