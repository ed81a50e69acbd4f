"""Scores of data that arrive in pieces: mini-batches, or the shards of several processes."""
