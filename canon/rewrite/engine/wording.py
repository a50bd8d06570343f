"""Counts in words, for reports and explanations."""


def counted(number: int, noun: str) -> str:
    """`number` of `noun`, as in "1 node" and "1,024 nodes"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
