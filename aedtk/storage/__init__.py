"""Atomic writes, locks, fingerprints, and the rule on what may be replaced."""
