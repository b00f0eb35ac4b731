"""The workbench as Model Context Protocol tools."""
