"""Parsers for log formats, one module each. `registry` lists them."""
