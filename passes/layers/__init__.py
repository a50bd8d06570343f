"""The rules of the optional phase `layers`, which finds whole layers in the canonical form."""
