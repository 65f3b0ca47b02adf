"""A detector from a few examples, which learns further from the audio that it searches."""
