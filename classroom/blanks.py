"""Takes the answers out of a cell of code."""

import ast
from collections.abc import Collection


def blank_functions(code: str, only: Collection[str]) -> str:
    """The code with the named functions cut down to their signatures and docstrings."""
    lines = code.splitlines()
    for node in reversed(ast.parse(code).body):
        if isinstance(node, ast.FunctionDef) and node.name in only:
            first = node.body[0]
            kept = first.end_lineno if ast.get_docstring(node) else first.lineno - 1
            lines[kept : node.end_lineno] = ["    ...  # your code"]
    return "\n".join(lines)


def blank_answer(code: str, wanted: list[str]) -> str:
    """Blank functions, or else a line to fill in for each of the `wanted` names it sets."""
    tree = ast.parse(code)
    if all(isinstance(node, ast.FunctionDef) for node in tree.body):
        return blank_functions(code, wanted)
    assigned = {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    return "\n".join(f"{name} = ..." for name in wanted if name in assigned)
