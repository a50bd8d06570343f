"""Decides which cases to try, and shrinks the one that fails."""
