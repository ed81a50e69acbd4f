"""Checks and encodings of what users pass in, done once per call."""
