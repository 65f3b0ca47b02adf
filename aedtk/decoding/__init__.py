"""Windowed inference, thresholds and post-processing."""
