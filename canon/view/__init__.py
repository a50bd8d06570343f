"""Pictures of graphs and of their rewriting."""
