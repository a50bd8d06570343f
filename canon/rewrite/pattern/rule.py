"""Rules: a pattern, and the function that builds its replacement."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from ...errors import CanonError, RuleError
from ...ir import PENDING, Node, Op, Unknown, Value
from ...ir.editor import FEW_USES, check_acyclic
from ...ir.equality import is_copy
from ...ir.node import READS
from .loss import Error, Loss, check_error
from .matcher import Matcher
from .outcome import LEFT_TO_REBUILDING, WHOLE_MATCH, Never, Wait
from .roots import Matched, check_roots, matcher_for
from .terms import (
    Apply,
    Pattern,
    Rest,
    Together,
    Variable,
    alternatives,
    apply,
    as_pattern,
    optional_depth,
    optional_names,
    root_kinds,
    unwrap,
    walk,
)


@attrs.define
class Replacement:
    """What a rule built for a node's results, and the other nodes that its pattern matched."""

    values: Sequence[Value]
    matched: Sequence[Node]
    others: Mapping[Node, Sequence[Value]] | None = attrs.field(default=None, kw_only=True)
    """What it built for the other roots that it changes, if the pattern has several."""
    loss: Loss | None = attrs.field(default=None, kw_only=True)
    alternative: int = attrs.field(default=0, kw_only=True)
    """Which of the rule's matchers found it. Only `_explain` notes that."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Rule:
    """A pattern and the function that builds its replacement. `rule` makes one."""

    name: str
    patterns: tuple[Pattern, ...]
    function: Callable[..., Any]
    approximate: bool = False
    _examples: tuple[Any, ...] = ()
    group: str | None = None
    yields_to: tuple[str, ...] = ()
    on_sizes: bool = True
    error: Error | None = None

    @cached_property
    def examples(self) -> tuple[Any, ...]:
        """The graphs for the checker. One that was given as a function is built only now."""
        return tuple(each() if callable(each) else each for each in self._examples)

    @cached_property
    def _body(self) -> Callable[..., Any]:
        """The function as its author wrote it, for its parameters and its lines."""
        return _undecorated(self.function)

    @cached_property
    def _matchers(self) -> list[Matcher]:
        names, starred, required = _parameters(self._body)
        defaults = dict(zip(names[required:], self._body.__defaults__ or (), strict=True))
        defaults = {name: None for one in self.patterns for name in optional_names(one)} | defaults
        names += [f"*{starred}"] if starred else []
        return [matcher_for(p, names, defaults) for one in self.patterns for p in alternatives(one)]

    @cached_property
    def _optional_depth(self) -> int:
        return optional_depth(self.patterns)

    @cached_property
    def _plain(self) -> bool:
        """Whether its function's result is all that there is to a firing."""
        several = any(type(matcher.pattern) is Together for matcher in self._matchers)
        return self.error is None and not self._optional_depth and not several

    @cached_property
    def _roots(self) -> tuple[type[Op], ...]:
        return tuple({kind: None for pattern in self.patterns for kind in root_kinds(pattern)})

    def _attempt(
        self,
        node: Node,
        matcher: Matcher,
        read: list[Node],
        misses: list[Any] | None = None,
        *,
        looks_ahead: bool = True,
    ) -> Replacement | Wait | None:
        """Try one alternative at `node`: the first replacement, else a wait, else None.

        Nothing is edited. The nodes that the match looks into are added to `read`, and the reason
        for each failure to `misses`, if that is given. If it `looks_ahead`, it gives way to a
        longer match of this rule.
        """
        waiting = None
        results = node.results
        left_alone = results[0].facts._traced and not self.on_sizes and len(results) == 1
        for arguments, matched in matcher.matches(results[0], read, misses):
            try:
                result = LEFT_TO_REBUILDING if left_alone else self.function(*arguments)
            except Unknown as unknown:
                result = Wait("", unknown.value, unknown.fact)
            except Exception as error:
                raise self._failure(node, error) from error
            if result is not None and not self._plain and type(result) not in (bool, Never, Wait):
                result = self._elaborated(node, arguments, matched, result)
                if type(result) is Replacement:
                    longer = self._longer_match(node, read) if looks_ahead else None
                    if longer is None:
                        return result
                    result = Never(f"a longer match takes it in, at {longer}")
            if result is None or type(result) is Never:
                if misses is not None:
                    misses.append(Never(str(result or Never()), WHOLE_MATCH))
            elif result is False or type(result) is Wait:
                waiting = result or Wait()
                if misses is not None:
                    misses.append(waiting)
            elif (
                type(result) is Value
                and len(results) == 1
                and (results[0].facts is result.facts or results[0].facts is PENDING)
            ):  # The usual case, which needs no checking.
                return Replacement((result,), matched)
            else:
                return Replacement(self._checked(node, result), matched)
        return waiting

    def _elaborated(
        self, node: Node, arguments: Sequence[Any], matched: Any, result: Any
    ) -> Replacement | Never:
        """What becomes of `result`, for a rule with several roots, optional ones or an error."""
        roots = matched.roots if type(matched) is Matched else (node,)
        each = result if len(roots) > 1 else [result]
        if not isinstance(each, tuple | list) or len(each) != len(roots):
            wanted = f"a list with a replacement for each of its {len(roots)} roots"
            raise RuleError(f"rule {self.name} at {node} must return {wanted}")
        built = {root: self._checked(root, one) for root, one in zip(roots, each, strict=True)}
        changes = {old: built[root][old.index] for root in roots for old in root.results}
        others = {n: new for n, new in built.items() if n is not node and not is_copy(new, n)}
        if others and node.graph is not None:
            scratch = node.graph._unattached([new.node for new in changes.values()])
            try:
                check_acyclic(changes, scratch)
            except CanonError:
                return Never("one root depends on another, so the replacement would make a cycle")
        loss = None
        if self.error is not None:
            names, starred, _ = _parameters(self._body)
            given = dict(zip(names, arguments, strict=False))
            given |= {"root": roots[0].results[0], "op": roots[0].op}
            given |= {starred: tuple(arguments[len(names) :])} if starred else {}
            loss = Loss(self.name, self.error, given, changes, (node, *matched))
        return Replacement(built[node], matched, others=others, loss=loss)

    def _longer_match(self, node: Node, read: list[Node]) -> Node | None:
        """A node downstream at which this rule fires with `node` within its match.

        The worklist comes to `node` first. To fire there would leave the optional ops unfused.
        """
        level, furthest = [node], None
        for _ in range(self._optional_depth):
            # One with many users would not be woken when the longer match has fired.
            level = [n for n in level if sum(len(y._uses) for y in n.results) <= FEW_USES]
            read += level
            level = list({user: None for n in level for y in n.results for user, _ in y._uses})
            for user in level:
                for matcher in self._matchers:
                    if not user.results or not matcher.admits(user.op, None):
                        continue
                    matches = matcher.matches(user.results[0], read, None)
                    if any(node in inner for _, inner in matches):
                        found = self._attempt(user, matcher, read, looks_ahead=False)
                        if type(found) is Replacement and not is_copy(found.values, user):
                            furthest = user
        return furthest

    def _explain(self, node: Node) -> Replacement | Wait | Never | None:
        """What the rule does at `node`, or the nearest that it comes. None for another op."""
        misses: list[Wait | Never] = []
        token = READS.set(None)
        try:
            for position, matcher in enumerate(self._matchers):
                if node.results and matcher.admits(type(node.op), None):
                    found = self._attempt(node, matcher, [], misses)
                    if isinstance(found, Replacement):
                        found.alternative = position
                        return found
        finally:
            READS.reset(token)
        # A wait has no `_progress`, and is nearer than any miss.
        return max(misses, key=lambda m: getattr(m, "_progress", WHOLE_MATCH + 1), default=None)

    def _checked(self, node: Node, result: Any) -> Sequence[Value]:
        """A function's `result` as one value for each result of `node`, or else a RuleError."""
        values = result if isinstance(result, (tuple, list)) else (result,)
        if len(values) != len(node.results):
            counts = f"{len(values)} values for {len(node.results)} results"
            raise RuleError(f"rule {self.name} at {node} returned {counts}")
        # None stands for a result that nothing uses. It then stays, and goes with its node.
        pairs = zip(node.results, values, strict=True)
        values = [old if new is None and not old._uses else new for old, new in pairs]
        for old, new in zip(node.results, values, strict=True):
            if type(new) is not Value:
                raise RuleError(
                    f"rule {self.name} at {node} returned {new!r}; "
                    "return a value, None to decline or False to defer"
                )
            if old.facts.contradicts(new.facts):
                a, b = (
                    f"{f} = {list(f.elements)}" if f.elements else f for f in (old.facts, new.facts)
                )
                raise RuleError(f"rule {self.name} at {node} would replace {a} with {b}")
        return values

    def _failure(self, node: Node, error: Exception) -> CanonError:
        if isinstance(error, CanonError):  # Most often the operands' fault, not the rule's.
            return type(error)(f"{node}: {error} (in rule {self.name})")
        frame, line = error.__traceback__, ""
        while frame is not None:
            code = frame.tb_frame.f_code
            if code.co_filename == self._body.__code__.co_filename:
                line = f" ({code.co_filename}:{frame.tb_lineno})"
            frame = frame.tb_next
        return RuleError(f"rule {self.name} at {node} raised {type(error).__name__}: {error}{line}")

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def rule(
    *patterns: Any,
    approximate: bool = False,
    examples: Iterable[Any] = (),
    group: str | None = None,
    yields_to: str | Iterable[str] = (),
    on_sizes: bool = True,
    error: Error | None = None,
) -> Callable[[Callable[..., Any]], Rule]:
    """Make a function the rule for `patterns`.

    The function takes any of the patterns' variables by name, and may take `op` (the root's op)
    and `root` (its first result, for its facts). It returns the replacement (a sequence, for
    several results), None to decline or False to defer; see also `never` and `wait`.

    A bare op class is short for that op on the function's parameters, in order.

    An `approximate` rule is right over the reals but may move rounding. `examples` are graphs on
    which it fires, or functions that build them, for the rare rule that the checker finds vacuous.
    `group` is a second name, which several rules can share: wherever a name chooses rules, it
    stands for them all.

    `yields_to` names the rules or groups that go first, if they are in the same phase and would
    fire at the root or shortly before it. With `on_sizes=False`, the rule leaves alone a root
    whose elements are all known as sizes: the manager has its own spelling for those.

    A lossy rule states its `error`. A number bounds how far an element of the root may move, as a
    share of the largest one. A function gives the bound for each element: it takes any of the
    rule's parameters by name, with arrays for the values.
    """
    preferred = (yields_to,) if isinstance(yields_to, str) else tuple(yields_to)

    def define(function: Callable[..., Any]) -> Rule:
        body = _undecorated(function)
        code = body.__code__
        try:
            if not patterns:
                raise RuleError("there is no pattern")
            if not all(isinstance(name, str) for name in preferred):
                raise RuleError("yields_to takes the names of rules, as strings")
            made = tuple(_pattern_for(pattern, body) for pattern in patterns)
            for pattern in made:
                for alternative in alternatives(pattern):
                    _check_signature(body, alternative, optional_names(pattern))
            if error is not None:
                names, starred, _ = _parameters(body)
                check_error(error, [*names, starred or ""])
        except RuleError as fault:
            place = f"{code.co_filename}:{code.co_firstlineno}"
            raise RuleError(f"{place}: rule {function.__name__}: {fault}") from None
        inexact = approximate or error is not None
        settings = inexact, tuple(examples), group, preferred, on_sizes, error
        return Rule(function.__name__, made, function, *settings)

    if patterns and inspect.isfunction(patterns[0]):
        raise RuleError(f"rule {patterns[0].__name__} needs a pattern: @rule(Neg(Neg(x)))")
    return define


def _undecorated(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` without the wrappers that pass their `*args` on, and so name no parameters."""

    def names_its_parameters(wrapper: Any) -> bool:
        return inspect.isfunction(wrapper) and not wrapper.__code__.co_flags & inspect.CO_VARARGS

    body: Callable[..., Any] = inspect.unwrap(function, stop=names_its_parameters)
    return body


def _parameters(function: Callable[..., Any]) -> tuple[list[str], str | None, int]:
    """The names of a function's parameters, that of its starred one, and how many are required."""
    code = function.__code__
    if code.co_kwonlyargcount:
        raise RuleError("a rule cannot have keyword-only parameters")
    starred = code.co_varnames[code.co_argcount] if code.co_flags & inspect.CO_VARARGS else None
    required = code.co_argcount - len(function.__defaults__ or ())
    return list(code.co_varnames[: code.co_argcount]), starred, required


def _pattern_for(like: Any, function: Callable[..., Any]) -> Pattern:
    """`like` as a pattern. A bare op class takes the function's parameters for operands."""
    if not (isinstance(like, type) and issubclass(like, Op)):
        return as_pattern(like)
    names, starred, required = _parameters(function)
    operands: list[Pattern] = [Variable(n) for n in names[:required] if n not in ("op", "root")]
    for name in names[required:]:
        if len(operands) in like._optional and len(operands) < len(like.operand_names):
            operands.append(Variable(name))
    return apply((like,), operands + ([Rest(Variable(starred))] if starred else []), {})


def _check_signature(function: Callable[..., Any], pattern: Pattern, optional: set[str]) -> None:
    if any(isinstance(part, Together) for part in walk(pattern)[1:]):
        raise RuleError("together() must be the whole of a pattern")
    if isinstance(pattern, Together):
        check_roots(pattern)
    elif not isinstance(unwrap(pattern), Apply):
        raise RuleError(f"a pattern must start with an op, and {pattern} does not")
    bound = {"op", "root"} | {part.name for part in walk(pattern) if isinstance(part, Variable)}
    names, starred, required = _parameters(function)
    for name in names[:required] + ([starred] if starred else []):
        if name not in bound and (name not in optional or name == starred):
            raise RuleError(f"the parameter {name!r} is not a variable of {pattern}")
