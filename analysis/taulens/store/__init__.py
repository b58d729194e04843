"""The table schemas, the on-disk cache of the tables, and their DuckDB catalog."""
