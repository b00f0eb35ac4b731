"""Reads sheets of inputs as people save them: CSV, XLSX and JSON lines."""
