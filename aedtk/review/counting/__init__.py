"""Detections by clock time, against the hours that were recorded."""
