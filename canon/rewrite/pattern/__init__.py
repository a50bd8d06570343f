"""What a rule is: patterns, their compiled matchers, and the passes that are made of rules."""
