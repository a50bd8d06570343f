"""What the rules of several passes share. There is no rule in here."""
