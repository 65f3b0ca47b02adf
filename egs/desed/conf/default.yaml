# The fast, accurate setting. Keys that are absent take aedtk's built-in defaults.
