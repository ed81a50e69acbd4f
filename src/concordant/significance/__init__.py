"""Tests of whether a score could have come from noise."""
