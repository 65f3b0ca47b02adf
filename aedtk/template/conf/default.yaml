# Keys that are absent take aedtk's built-in defaults, which adapt to your recordings.
# A trained system's config.yaml lists every key with the value that was used,
# and its plan.yaml says why each derived key got its value.
