"""Complaints: members report something, and moderators decide. The model is `Report`."""
