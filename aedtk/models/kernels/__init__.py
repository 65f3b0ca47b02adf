"""Fast paths. Each is tested equal to a plain form."""
