"""Builds valid graphs and their feeds from a pattern, by a tape of named choices."""
