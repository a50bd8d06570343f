"""The emitters of whole layers. They are imported only for a graph that has one."""

from . import attention  # noqa: F401
