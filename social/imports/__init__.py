"""Imports a member's library from another site, and a community's follows and likes."""
