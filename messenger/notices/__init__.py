"""Notices: what the site itself tells a member, such as a new follower or a shipped order."""
