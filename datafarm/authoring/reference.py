"""The recipe API as type stubs, made from its source. The agent's prompts and the manual hold this same text.

`python -m datafarm.authoring.reference` prints the manual's page.
"""

import ast
import inspect
from functools import cache

from datafarm.authoring import api
from datafarm.authoring.api import arm, builder, trace, values, world

MODULES = {"values": values, "world": world, "builder": builder, "arm": arm, "trace": trace}
IMPORTS = "from typing import Annotated, Literal, NamedTuple\n\nfrom pydantic import Field"


@cache
def stubs(*modules: str) -> str:
    """Of the values and these modules, or of all."""
    parts = [f'"""{api.__doc__}"""', IMPORTS]
    for name in ("values", *modules) if modules else MODULES:
        source = inspect.getsource(MODULES[name])
        parts += filter(None, _declarations(ast.parse(source).body[1:], source.splitlines()))
    return "\n\n".join(parts).replace("]\n\ntype ", "]\ntype ").replace('\n\n"""', '\n"""') + "\n"


def _declarations(nodes: list[ast.stmt], lines: list[str]) -> list[str]:
    def text(node: ast.stmt, last: int | None) -> str:
        return "\n".join(lines[node.lineno - 1 : last])

    found = []
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            found.append("\n".join([text(node, node.lineno), *_declarations(node.body, lines)]))
        elif isinstance(node, ast.TypeAlias | ast.AnnAssign | ast.Expr):
            found.append(text(node, node.end_lineno))
        elif isinstance(node, ast.FunctionDef) and node.col_offset and not node.name.startswith("_"):
            first = node.body[0]
            documented = ast.get_docstring(node) is not None
            found.append(text(node, first.end_lineno) if documented else text(node, first.lineno - 1) + " ...")
    return found


def manual_page() -> str:
    return (
        "# The recipe API\n\n"
        "[recipes.md](recipes.md) says how to write a recipe with it. This page is the output of\n"
        "`python -m datafarm.authoring.reference`.\n\n"
        f"```python\n{stubs()}```\n"
    )


if __name__ == "__main__":
    print(manual_page(), end="")
