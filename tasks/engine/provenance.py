"""The code and the package data that shape a step's output, derived from the source.

From the step's function, each top-level definition that is named is followed, through imports,
lazy ones too. Comments and docstrings do not count. A definition that says `__file__` or
`resources` brings in models/data and the files beside its module. One that says `import_module`
brings in the modules beside its own.
"""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from topolocate.tasks.engine.sources import file_digest, signature, user_cache
from topolocate.tasks.engine.step import Step, fingerprint
from topolocate.tasks.io.atomic import replacing
from topolocate.tasks.io.files import files_in

PACKAGE = Path(__file__).parents[2]
#: It decides when a step runs, and never what the step writes.
_ENGINE = "topolocate.tasks.engine"


class Module:
    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        self.imports: dict[str, set[str]] = defaultdict(set)
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    self.imports[alias.asname or alias.name].add(source + alias.name)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value = ast.Constant(None)
        for statement in tree.body:
            for defined in _defined(statement):
                self.definitions[defined].append(statement)


def _defined(statement: ast.stmt) -> list[str]:
    """The names that it binds. "" stands for what runs whenever the module is imported."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return []
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return []
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return [""]


@cache
def _module(package: Path, name: str) -> Module | None:
    first, *parts = name.split(".")
    if first == "topolocate" and parts and not name.startswith(_ENGINE):
        base = package.joinpath(*parts)
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            # "table.NAMES" must not find names.py where letter case is ignored.
            if path.is_file() and path in path.parent.iterdir():
                return Module(name, path)
    return None


@cache
def _read(statement: ast.stmt) -> tuple[str, set[str]]:
    """Its code, and the names that it uses, each with the attribute that it takes of them."""
    names, owners = set(), set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add(f"{node.value.id}.{node.attr}")
            owners.add(node.value)
        elif isinstance(node, ast.Name) and node not in owners:
            names.add(node.id)
    return ast.unparse(statement), names


def _uses(module: Module, name: str) -> Iterator[str]:
    """The full names that `name` may stand for in the module."""
    first, dot, rest = name.partition(".")
    if first in module.definitions or first in ("__file__", "resources", "import_module"):
        yield f"{module.name}.{first}"
    yield from (f"{source}{dot}{rest}" for source in module.imports.get(first, ()))


def trace(start: str, package: Path = PACKAGE) -> tuple[dict[str, list[str]], set[Path]]:
    """The code of each definition that the full name `start` leads to, and the data files."""
    code: dict[str, list[str]] = {}
    folders: set[Path] = set()
    pending, seen = [start], set()
    while pending:
        if (full := pending.pop()) in seen:
            continue
        seen.add(full)
        owner, _, name = full.rpartition(".")
        if name and (whole := _module(package, full)):
            pending += [f"{full}.{defined}" for defined in (*whole.definitions, *whole.imports)]
        elif (module := _module(package, owner)) is None:
            pending += [owner] * (owner.count(".") > 1)  # an attribute of a class or a constant
        elif name in ("__file__", "resources"):
            folders |= {package / "models" / "data", module.path.parent}
        elif name == "import_module":
            beside = module.path.parent.glob("[!_]*.py")
            pending += [f"{owner.rpartition('.')[0]}.{path.stem}" for path in beside]
        else:
            pending += [f"{owner}.", *_uses(module, name)]
            for text, names in map(_read, module.definitions.get(name, ())):
                code.setdefault(full, []).append(text)
                pending += [used for each in names for used in _uses(module, each)]
    return code, {f for folder in folders for f in files_in(folder) if f.suffix != ".py"}


def digests(start: str, package: Path = PACKAGE) -> dict[str, str]:
    code, files = trace(start, package)
    data = {file.relative_to(package).as_posix(): file_digest(file) for file in files}
    return {"topolocate's code": fingerprint(code), "topolocate's data": fingerprint(data)}


@cache
def _installation() -> str:
    return fingerprint([signature(PACKAGE / layer) for layer in ("tasks", "models", "schemas")])


@cache
def provenance(step: Step) -> dict[str, str]:
    """Parsing the source takes a second, so the answer is kept until a file of it changes."""
    start = f"{step.function.__module__}.{step.function.__name__}"
    note = user_cache() / "steps" / fingerprint([PACKAGE, start])
    with suppress(OSError, ValueError):
        installation, known = json.loads(note.read_bytes())
        if installation == _installation():
            return known
    found = digests(start)
    with suppress(OSError), replacing(note) as temporary:
        temporary.write_text(json.dumps([_installation(), found]))
    return found
