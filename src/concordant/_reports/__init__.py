"""Many indices in one call, sharing their statistics."""
