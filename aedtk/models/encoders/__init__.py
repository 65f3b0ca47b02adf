"""Networks from features to the frame vectors r."""
