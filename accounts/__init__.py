"""Members, signing in, sessions, API tokens, outgoing mail and moderation."""
