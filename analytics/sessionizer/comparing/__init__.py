"""Measures the methods against true visits and paths, or against the referrer method."""
