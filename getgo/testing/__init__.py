"""Aids for testing scrapers and backends."""
