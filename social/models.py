"""Django looks here. Each feature declares its own models."""

# ruff: noqa: F401
import social.graph.models
import social.imports.models
import social.recommendations.models
import social.reviews.models
import social.shelves.models
