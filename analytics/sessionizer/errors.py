"""The sessionizer's exceptions."""


class SessionizerError(Exception):
    """A problem with the input or the environment. The message is fit to show to the user."""


class NotALog(SessionizerError):
    """Ends a run if the file was named, and is only a notice if it was found in a folder."""
