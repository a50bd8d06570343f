"""Targets: pipelines that are offered under a name, and take options."""

from __future__ import annotations

import contextlib
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

import attrs

from ...errors import CanonError, require, unknown_name
from ...ir.attributes import converter
from .pipeline import Pipeline

STANDARD = "standard"


@attrs.frozen(eq=False)
class Target:
    """A function from options to a pipeline. `target` makes one."""

    name: str
    function: Callable[..., Pipeline]

    @property
    def options(self) -> dict[str, Any]:
        """The default of each."""
        return {name: p.default for name, p in inspect.signature(self.function).parameters.items()}

    def __call__(self, **options: Any) -> Pipeline:
        values = {name: self._converted(name, [value]) for name, value in options.items()}
        try:
            pipeline = self.function(**values)
        except Exception as error:
            kind = "" if isinstance(error, CanonError) else f"{type(error).__name__}: "
            raise CanonError(f"target {self.name}: {kind}{error}") from error
        require(isinstance(pipeline, Pipeline), f"target {self.name} must return a Pipeline")
        return pipeline

    def _parsed(self, texts: Mapping[str, str]) -> Pipeline:
        """The pipeline for options as they are typed: int8, true, 0.5, [1,2]."""
        return self(**{name: self._converted(name, _readings(x)) for name, x in texts.items()})

    def _converted(self, name: str, readings: list[Any]) -> Any:
        """The first of `readings` that fits the option's annotation, or its default's type."""
        if name not in self.options:
            raise unknown_name(f"{self.name} option", name, self.options)
        default = self.options[name]
        plain = type(default) if type(default) in (bool, int, float, str) else Any
        try:
            convert = converter(get_type_hints(self.function).get(name, plain))
        except (TypeError, NameError) as error:
            raise CanonError(f"the option {name} of target {self.name}: {error}") from None
        faults = []
        for reading in readings:
            try:
                return convert(reading)
            except (TypeError, ValueError, CanonError) as error:
                faults.append(error)
        raise CanonError(f"target {self.name} cannot have {name}={readings[-1]}: {faults[-1]}")


def _readings(text: str) -> list[Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return [json.loads(text.lower() if text in ("True", "False") else text), text]
    return [text]


def target(function: Callable[..., Pipeline]) -> Target:
    """Offer the pipeline that `function` returns to `--target`, under the function's name.

    Its parameters are the options, and each needs a default. A module that offers a target changes
    no other pipeline.
    """
    made = Target(function.__name__, function)
    require(made.name != STANDARD, f"the target {STANDARD!r} is built in; choose another name")
    for name, default in made.options.items():
        given = default is not inspect.Parameter.empty
        require(given, f"the option {name} of target {made.name} needs a default")
    return made
