"""The ops at the ends of detectors, audio models and recommenders.

Most models have none, so this package is imported only when a name is not found without it.
"""

import importlib
import pkgutil

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")
