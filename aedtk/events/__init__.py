"""Frame scores to events, and the fitting of that step. Nothing here imports torch."""
