"""Reading and writing tables: CSV, TSV and workbooks."""
