"""Networks from r to a score for each class."""
