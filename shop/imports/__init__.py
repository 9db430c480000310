"""Importing books from a spreadsheet, and exporting them to one."""
