"""The HTML report of one system."""
