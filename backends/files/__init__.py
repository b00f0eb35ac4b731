"""Items in files that people open: JSON lines, JSON, CSV, XLSX, Parquet, and a folder of Markdown."""

from getgo.backends.files.file import File
from getgo.backends.files.folder import Folder

__all__ = ["File", "Folder"]
