"""Results as files: plots, tables for spreadsheets, and the report."""
