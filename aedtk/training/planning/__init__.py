"""From the training data to a plan: rules where they can know, and a pilot where not."""
