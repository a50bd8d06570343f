"""Pictures of graphs and of their rewriting: a page, a notebook's cell, and DOT."""
