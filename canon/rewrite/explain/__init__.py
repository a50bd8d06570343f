"""What `canon why` tells: where a rule fired, what it waited for, and how it missed."""
