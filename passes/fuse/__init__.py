"""Rules that recognise the composite ops."""
