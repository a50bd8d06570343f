"""Selections: one instruction for a pattern of canonical ops, where that means the same."""

from . import activations, images, layers, masks, moves  # noqa: F401
