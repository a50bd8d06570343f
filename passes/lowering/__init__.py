"""The parts of a lowering that any front end can use. They take plain arguments, and no op."""
