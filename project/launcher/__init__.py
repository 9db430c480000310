"""Starts, supervises and stops a site's processes, for `bookhall up`."""
