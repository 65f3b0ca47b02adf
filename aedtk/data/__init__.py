"""Audio, label formats, data directories, splits, downloads and simulation."""
