"""Shape arithmetic is rebuilt by folding, which every phase includes."""
