"""The canon command."""
