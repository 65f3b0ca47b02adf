"""Audio to events: the Python API, batches of files, and export."""
