"""Recipes, tables over systems, folds and seeds, and the report."""
