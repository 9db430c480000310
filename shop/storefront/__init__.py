"""The shop itself: its details, its policy pages, and how it writes money and countries."""
