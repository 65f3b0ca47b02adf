"""A person judges detections in a local page; the verdicts train a model, or measure it."""
