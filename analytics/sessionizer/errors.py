class SessionizerError(Exception):
    """A fault in the input or its surroundings, worded for the person who can mend it."""


class NotALog(SessionizerError):
    """Ends a run if the file was named, and is only a notice if it was found in a folder."""
