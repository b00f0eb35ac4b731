"""Plug-ins that show a run: its progress, its metrics, and the responses behind its failures."""
