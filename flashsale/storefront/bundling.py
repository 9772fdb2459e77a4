"""Joins an ES module and all that it imports into one script, so that it takes one request.

It understands as much as our scripts use: `import { a, b } from "./sibling.js";`, a bare
`import "./sibling.js";`, and `export` before a `const`, `function` or `class`. Modules must not
import each other in a circle.
"""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (?:\{([\w\s,]*)\} from )?"\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|(?:async )?function) (\w+))", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^ *(?://.*|/\*\*.*\*/)\n", re.MULTILINE)


def bundle(entry: Path) -> str:
    modules: dict[str, str] = {}  # each after those that it imports

    def add(path: Path, importers: tuple[Path, ...]) -> None:
        if path in importers:
            raise ValueError(f"{path.name} imports itself by way of {importers[-1].name}.")
        if path.stem not in modules:
            source = path.read_text("utf-8")
            for _, name in _IMPORT.findall(source):
                add(path.with_stem(name), (*importers, path))
            modules[path.stem] = _as_constant(path.stem, source)

    add(entry, ())
    return "".join(modules.values())


def _as_constant(name: str, source: str) -> str:
    """The module in a scope of its own, whose value is what it exports."""
    exported = ", ".join(export for _, export in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const {\1} = $\2;", _COMMENT_LINE.sub("", source)))
    if other := _OTHER_FORM.search(body):
        raise ValueError(f"{name}.js cannot be bundled: {other[0]}")
    return f"const ${name} = (() => {{\n{body}return {{ {exported} }};\n}})();\n"
