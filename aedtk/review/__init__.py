"""From a few examples to checked counts: search, the review page, estimates and counts."""
