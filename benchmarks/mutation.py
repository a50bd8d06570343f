"""How many mechanical faults in the built-in rules does `canon check` catch?

    python benchmarks/mutation.py results.jsonl --sample 200

A mutant is one edit to a rule's function, or to a function that it calls: a guard dropped, operands
swapped, an axis shifted, a constant changed. It is *killed* if the check with the default settings
fails. Many edits leave a rule right, so each survivor gets a second opinion: a campaign on other
seeds, several times as long. If that refutes it, it was *missed*. The share is killed / (killed +
missed). Both use the same generators, so read the survivors too; they are all listed.

Results are appended to the file, and a run that was stopped goes on where it was.
"""

import argparse
import ast
import copy
import inspect
import json
import multiprocessing
import random
import re
import resource
import textwrap
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType

from canon import GraphPass, Rule
from canon.testing._check import BUILT_IN_FIRINGS, examine
from canon.testing._modules import subjects_in
from canon.testing._vocabulary import is_library, reachable

CPU_SECONDS = 120
MEMORY_BYTES = 4 << 30
ORDERED = (ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult)
BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


def changed(node, **fields):
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def declines(statement):
    """Whether `statement` returns without a replacement."""
    if not isinstance(statement, ast.Return):
        return False
    return re.match(
        r"None|False|never\(|wait\(", ast.unparse(statement.value or ast.Constant(None))
    )


def edits(node):
    """Each kind of fault that can be put at `node`, with the node that takes its place."""
    match node:
        case ast.If(body=[only], orelse=[]) if declines(only):
            yield "drop a guard", ast.Pass()
        case ast.IfExp():
            yield "drop a guard", node.body
        case ast.BoolOp(values=values):
            for k in range(len(values)):
                rest = values[:k] + values[k + 1 :]
                yield "drop a guard", changed(node, values=rest) if rest[1:] else rest[0]
        case ast.BinOp(op=operator) if isinstance(operator, ORDERED):
            yield "swap operands", changed(node, left=node.right, right=node.left)
        case ast.Compare(ops=[operator]) if type(operator) in BOUNDARIES:
            yield "change a constant", changed(node, ops=[BOUNDARIES[type(operator)]()])
        case ast.Call(args=[*first, a, b]) if is_op(node) and ast.dump(a) != ast.dump(b):
            yield "swap operands", changed(node, args=[*first, b, a])
        case ast.Name(id="axis", ctx=ast.Load()) | ast.Attribute(attr="axis" | "rank"):
            yield "shift an axis", ast.BinOp(node, ast.Sub(), ast.Constant(1))
        case ast.Constant(value=bool()):
            yield "change a constant", ast.Constant(not node.value)
        case ast.Constant(value=int() | float()):
            yield "change a constant", ast.Constant(node.value + 1)


def is_op(call):
    return ast.unparse(call.func).rpartition(".")[2][:1].isupper()


def sites(function):
    """The tree of `function`, and every edit to its body."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    (definition,) = tree.body
    definition.decorator_list = []
    ast.increment_lineno(tree, function.__code__.co_firstlineno - 1)
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    return tree, [(node, kind, new) for node in nodes for kind, new in edits(node)]


def mutants():
    """Every edit to every function of the built-in rules, with the rules that reach it."""
    users = {}
    for rule in subjects_in(None):
        if isinstance(rule, Rule | GraphPass):
            for thing in reachable([rule.function], set()):
                ours = isinstance(thing, FunctionType) and not is_library(thing.__module__)
                if ours and "<" not in thing.__qualname__ and not thing.__closure__:
                    users.setdefault(thing, []).append(rule)
    for function, rules in users.items():
        seen = Counter()
        for index, (node, kind, new) in enumerate(sites(function)[1]):
            old, now = (" ".join(ast.unparse(part).split()) for part in (node, new))
            edit = f"{function.__module__}.{function.__qualname__}: {old}  ->  {now}"
            seen[edit] += 1
            name = edit + f" (#{seen[edit]})" * (seen[edit] > 1)
            yield {"mutant": name, "kind": kind, "line": node.lineno}, function, index, rules


def mutate(function, index):
    tree, found = sites(function)
    old, _, new = found[index]

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return ast.copy_location(new, old) if node is old else self.generic_visit(node)

    module = compile(
        ast.fix_missing_locations(Swap().visit(tree)), inspect.getfile(function), "exec"
    )
    codes = [code for code in module.co_consts if isinstance(code, CodeType)]
    function.__code__ = codes[-1]


def judge(function, index, rules, longer, pipe):
    """In a process of its own, since a mutant may loop for ever or fill the memory."""
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    mutate(function, index)
    for rule in rules:
        if not (verdict := examine(rule, BUILT_IN_FIRINGS, 0, shrink=False)):
            pipe.send({"outcome": "killed", "by": verdict.verdict, "firings": verdict.firings})
            return
    pipe.send({"outcome": "survived"})
    for rule in rules:
        for seed in range(1, longer + 1):
            if examine(rule, BUILT_IN_FIRINGS, seed, shrink=False).verdict == "refuted":
                pipe.send({"outcome": "missed"})
                return


def run(*job):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=judge, args=(*job, sender))
    process.start()
    process.join()
    result = {"outcome": "unfinished"}
    while receiver.poll():
        result = receiver.recv()
    return result


def report(results):
    print(f"{'':20}{'killed':>9}{'missed':>9}{'survived':>9}{'unfinished':>11}")
    for kind in [*sorted({result["kind"] for result in results}), "all"]:
        counts = Counter(r["outcome"] for r in results if kind in (r["kind"], "all"))
        row = "".join(f"{counts[outcome]:9}" for outcome in ("killed", "missed", "survived"))
        print(f"{kind:20}{row}{counts['unfinished']:11}")
    wrong = counts["killed"] + counts["missed"]
    vacuous = sum(result.get("by") == "vacuous" for result in results)
    print(f"killed {counts['killed']} of {wrong} ({counts['killed'] / max(wrong, 1):.1%})", end="")
    print(f", {vacuous} of them as vacuous")
    for result in sorted(results, key=lambda result: (result["outcome"], result["mutant"])):
        if result["outcome"] != "killed":
            print(f"{result['outcome']}, line {result['line']} of {result['mutant']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path, help="a file of JSON lines, to be continued")
    parser.add_argument("--sample", type=int, help="how many mutants, at random (all)")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--only", default="", help="a regular expression for the mutants' names")
    parser.add_argument("--longer", type=int, default=10, help="seeds for a second opinion (10)")
    parser.add_argument("--rules", type=int, default=3, help="to check, of a shared function's (3)")
    arguments = parser.parse_args()
    chosen = [mutant for mutant in mutants() if re.search(arguments.only, mutant[0]["mutant"])]
    print(f"{len(chosen)} mutants")
    # By name, so that a sample stays much the same when the rules change.
    chosen.sort(key=lambda mutant: random.Random(f"{arguments.seed}{mutant[0]['mutant']}").random())
    arguments.results.touch()
    done = {r["mutant"]: r for r in map(json.loads, arguments.results.read_text().splitlines())}
    results = []
    for entry, function, index, rules in chosen[: arguments.sample]:
        if entry["mutant"] not in done:
            outcome = run(function, index, rules[: arguments.rules], arguments.longer)
            done[entry["mutant"]] = {**entry, **outcome}
            with arguments.results.open("a") as file:
                print(json.dumps(done[entry["mutant"]]), file=file)
        results.append(done[entry["mutant"]])
    report(results)


if __name__ == "__main__":
    main()
