"""Declarative pages and rules files, which compile to ordinary tasks."""
