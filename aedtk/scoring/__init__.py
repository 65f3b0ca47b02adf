"""Metrics, tables and plots. Nothing here imports torch."""
