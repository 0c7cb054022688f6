"""Keeping a notebook honest in a kernel that has run it before.

A kernel keeps its variables, so a misspelt parameter or a failed cell would leave the later cells
working on the values of an earlier run.
"""

import ast
import re
import symtable
from collections.abc import Callable
from typing import Any

from IPython import get_ipython
from IPython.core.error import InputRejected

from sldal.errors import InputError, unknown

INJECTED = "# Parameters\n"  # how the cell that papermill adds begins


class NotRun(InputRejected, InputError):
    """A cell needs something that a failed cell should have made."""


def is_live() -> bool:
    """Whether someone is there to use a widget, which under papermill and nbconvert no one is."""
    return getattr(getattr(get_ipython(), "kernel", None), "_allow_stdin", False)


def names(source: str) -> tuple[set[str], set[str]]:
    """The global names that a cell sets, imports aside, and those that it reads."""
    try:
        top = symtable.symtable(source, "cell", "exec")
    except (SyntaxError, ValueError):
        starts = re.findall(r"^def (\w+)|^([\w, ]+)=", source, re.MULTILINE)
        return set(re.findall(r"\w+", " ".join(map(" ".join, starts)))), set()
    scopes, read = [top], set()
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return {s.get_name() for s in top.get_symbols() if s.is_assigned()}, read


def assigned(source: str) -> list[str]:
    """The names that a cell's own lines give a value with `=`, in order."""
    try:
        lines = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []
    targets = [target for line in lines if isinstance(line, ast.Assign) for target in line.targets]
    targets += [line.target for line in lines if isinstance(line, ast.AnnAssign) and line.value]
    nodes = (node for target in targets for node in ast.walk(target))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def check_parameters(namespace: dict[str, Any], declared: list[str]) -> set[str]:
    """Refuse a parameters cell that failed, or that sets other names than the `declared` ones.

    That cell is the last one run that sets most of them. It may also set a name that it goes on
    to use, as in `model = ...` and `classifier = model`. Returns all the names that it sets.
    """
    cell, injected = "", ""
    for source in reversed(namespace.get("In", [])):
        if source.startswith(INJECTED) and not injected:
            injected = source
        elif 2 * len(names(source)[0] & {*declared}) > len(declared):
            cell = source
            break
    cell, injected = (cell, injected) if cell else (injected, "")
    (made, used), given = names(cell), assigned(cell)
    for name in [*(name for name in given if name not in used), *assigned(injected)]:
        if name not in declared and not name.startswith("_"):
            raise unknown("parameter", name, declared)
    for name in declared:
        if cell and name not in made:
            raise InputError(f"The parameters cell no longer sets {name}. Put its line back.")
        if name not in namespace or (cell and not given):
            raise _unfinished()
    return made


def _unfinished() -> InputError:
    return InputError("The parameters cell did not run to its end. Mend it, then run all cells.")


class Guard(ast.NodeTransformer):
    """After a failed cell, refuses any cell that reads a variable which the failure left old.

    It deletes nothing, and other cells run as usual, so that a user can look for the fault.
    `void` is called when the parameters cell fails.
    """

    def __init__(self, shell: Any, void: Callable[[], None]) -> None:
        self._shell, self._void = shell, void
        self._declared: set[str] = set()
        self._made: set[str] = set()  # every variable that a cell has set
        self._earlier: set[str] = set()  # those that the run under way has not set again
        self._stale: set[str] = set()
        shell.ast_transformers.append(self)
        shell.events.register("post_run_cell", self._after)
        shell.set_custom_exc((KeyboardInterrupt,), _show_interrupt)

    def begin(self, namespace: dict[str, Any], declared: list[str]) -> None:
        """A run starts here, if its parameters are sound."""
        self._declared, self._earlier = {*declared}, self._made - {*declared}
        failed = self._stale & self._declared
        self._stale |= self._declared  # and so they stay, if they are refused
        self._earlier -= check_parameters(namespace, declared)
        if failed:
            raise _unfinished()
        self._stale = set()

    def end(self) -> None:
        """The run has reached its answer, so what it has not set again is the user's own."""
        self._stale -= self._earlier
        self._earlier = set()

    def visit(self, node: ast.AST) -> ast.AST:
        made, read = names(ast.unparse(node)) if self._stale else (set(), set())
        for name in sorted((read - made) & self._stale):
            raise NotRun(
                f"Not run: a cell above failed, so {name!r} is out of date. Mend that cell, then "
                "run all cells."
            )
        return node

    def _after(self, result: Any) -> None:
        if result is None:  # the kernel was interrupted outside the cell's code
            return
        made = names(self._shell.transform_cell(result.info.raw_cell))[0]
        self._made |= made
        if result.success:
            self._stale -= made
            self._earlier -= made
        elif made & self._declared:  # the parameters cell, on which everything depends
            self._stale |= self._made
            self._void()
        else:
            self._stale |= made | self._earlier


def _show_interrupt(shell: Any, kind: Any, error: Any, trace: Any, tb_offset: Any = None) -> None:
    error._render_traceback_ = lambda: ["Interrupted. Run all cells again to resume."]
    shell.showtraceback((kind, error, trace))
