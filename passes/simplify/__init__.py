"""Rules that bring equivalent spellings to one."""
