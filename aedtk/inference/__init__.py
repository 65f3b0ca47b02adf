"""Features to frame scores: windows and ensembles."""
