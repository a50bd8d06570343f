"""Graph canonicalization: ONNX or TensorFlow in, a small canonical op set, ONNX out.

The public API is what this module, `canon.ops`, `canon.symbolic`, `canon.testing`, `canon.text`
and the modules of `canon.dialects` list in `__all__`. Every other module is internal.
"""

from . import startup as _startup

with _startup.brief_spinning(), _startup.no_garbage():  # This imports numpy and networkx.
    from . import ir as _ir  # noqa: F401

from . import notebook as _notebook  # noqa: F401
from . import ops, text
from .dialects import lists as _lists  # noqa: F401  (so that text can name its ops)
from .dtypes import change_dtype
from .errors import CanonError, RuleError
from .evaluate import evaluate
from .fingerprint import fingerprint
from .formats import load, register_format, save
from .formats.onnx.emitter import OnnxBuilder
from .invariants import verify
from .ir import Draw, Facts, Graph, Node, Op, Value, const, placeholder
from .ir.dtype import FLOATS, INTEGERS, NUMBERS
from .ir.node import made_by
from .layout import channels_first
from .ops._call import Call
from .partition import outline
from .rewrite import (
    FOLD_LIMIT,
    GraphPass,
    Never,
    Observer,
    Phase,
    Pipeline,
    Report,
    Rewrite,
    Rule,
    RuleSet,
    Story,
    Wait,
    canonicalize,
    constant,
    either,
    exclusive,
    graph_pass,
    literal,
    lower_region,
    maybe,
    named,
    never,
    one_of,
    ranked,
    rule,
    rules_of,
    standard_pipeline,
    target,
    together,
    variables,
    wait,
    why,
)

__all__ = [
    "FLOATS",
    "FOLD_LIMIT",
    "INTEGERS",
    "NUMBERS",
    "Call",
    "CanonError",
    "Draw",
    "Facts",
    "Graph",
    "GraphPass",
    "Never",
    "Node",
    "Observer",
    "OnnxBuilder",
    "Op",
    "Phase",
    "Pipeline",
    "Report",
    "Rewrite",
    "Rule",
    "RuleError",
    "RuleSet",
    "Story",
    "Value",
    "Wait",
    "canonicalize",
    "change_dtype",
    "channels_first",
    "const",
    "constant",
    "either",
    "evaluate",
    "exclusive",
    "fingerprint",
    "graph_pass",
    "literal",
    "load",
    "lower_region",
    "made_by",
    "maybe",
    "named",
    "never",
    "one_of",
    "ops",
    "outline",
    "placeholder",
    "ranked",
    "register_format",
    "rule",
    "rules_of",
    "save",
    "standard_pipeline",
    "target",
    "text",
    "together",
    "variables",
    "verify",
    "wait",
    "why",
]
