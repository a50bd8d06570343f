"""Property tests for rules, derived from their patterns."""
