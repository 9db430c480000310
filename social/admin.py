"""Django looks here. Each feature declares its own admin pages."""

# ruff: noqa: F401
import social.graph.admin
import social.imports.admin
import social.reviews.admin
