"""Optional passes that leave the canonical form for one that a simpler back end can take."""
