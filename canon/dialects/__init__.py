"""The op sets of source frameworks."""
