"""The schema of settings, and reading it from YAML and `--set`."""
