"""Applies a subject to one case, and says whether it kept the results."""
