"""The emitters of whole layers. They are imported only for a graph that has one."""

from . import attention, norms, recurrent, rotary  # noqa: F401
