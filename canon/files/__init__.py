"""Reading and writing files so that a model and its weights stay one unit."""

from .reading import changed_file, contents
from .writing import Draft, drafting, replacing, undisturbed

__all__ = ["Draft", "changed_file", "contents", "drafting", "replacing", "undisturbed"]
