"""canon's standard rules. An ordinary client of its API, found through an entry point."""
