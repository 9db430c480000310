"""Discount codes and automatic offers."""
