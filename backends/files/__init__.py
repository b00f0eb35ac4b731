"""Items in files that people open: JSON lines, JSON, CSV, XLSX and Parquet."""

from getgo.backends.files.file import File

__all__ = ["File"]
