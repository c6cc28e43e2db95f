"""Fill a template, with the styles, scripts and map that make it one file."""

import lzma
import operator
import re
from functools import cache, reduce
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from topolocate.tasks.reports.published import is_resolver

if TYPE_CHECKING:
    from jinja2 import Environment

_FOLDER = Path(__file__).parent


def write_page(template: str, target: BinaryIO, **values: Any) -> None:
    """Write as the template is filled, so that a value may be a stream."""
    for piece in _environment().get_template(template).generate(values):
        target.write(piece.encode(errors="backslashreplace"))


def number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def kilometres(value: float | None) -> str:
    return number(value, 1 if value is not None and value < 100 else 0)


def readable(value: Any) -> str:
    """A setting, a count or a name in snake case, as a table shows it."""
    match value:
        case None | [] | "":
            return "–"
        case bool():
            return "yes" if value else "no"
        case int():
            return number(value)
        case float():
            return f"{value:.4g}"
        case list():
            return ", ".join(map(readable, value))
        case dict():
            return "; ".join(f"{key}: {readable(item)}" for key, item in value.items()) or "–"
    return str(value)


def ranked(rows: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """Highest first, and those with no figure last."""
    return sorted(rows, key=lambda row: (-(row.get(key) or 0), row.get("experiment", "")))


def is_best(result: dict[str, Any], rivals: list[dict[str, Any]], key: str) -> bool:
    """Among two or more current results of its corpus and protocol. `key` may have dots."""

    def setting(other: dict[str, Any]) -> tuple[object, ...]:
        return other["corpus"], other["protocol"]["name"], bool(other.get("outdated"))

    def figure(other: Any) -> float:
        return reduce(lambda part, name: part.get(name) or 0, key.split("."), other)

    figures = [figure(other) for other in rivals if setting(other) == setting(result)]
    return not result.get("outdated") and len(figures) > 1 and figure(result) == max(figures) > 0


@cache
def _asset(name: str) -> str:
    """Our own files and Leaflet's: the only text that enters a page unescaped."""
    from markupsafe import Markup

    if name == "basemap.json":
        return Markup(lzma.decompress((_FOLDER / "data" / "basemap.json.xz").read_bytes()).decode())
    if name.startswith("leaflet."):
        source = (files("xstatic.pkg.leaflet") / "data" / name).read_text("utf-8")
        # Less its references to other files, which a page must not ask for.
        return Markup(re.sub(r"//# sourceMappingURL=.*|.*url\(images/.*", "", source))
    return Markup((_FOLDER / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    compact = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    environment.policies["json.dumps_kwargs"] = compact
    environment.globals["asset"] = _asset
    environment.filters.update(number=number, km=kilometres, readable=readable, ranked=ranked)
    environment.tests.update(holding=operator.contains, resolver=is_resolver, best=is_best)
    return environment
