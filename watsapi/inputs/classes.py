"""Write a class of a notebook or a script as a Python file, with all that it refers to."""

import ast
import dis
import hashlib
import inspect
import linecache
import pickle
import sys
import uuid
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from watsapi.inputs.imports import with_imported_packages
from watsapi.inputs.observing import root_of
from watsapi.inputs.reads import Reads, absolute
from watsapi.usercode.loading import is_library, user_modules

Definition = type | FunctionType


class ExportedClass:
    """A class as the `text` of a Python file, which changes with anything that the class uses.

    `gaps` names what could not be written out. If there are any, the text does not run. The user's
    modules that it imports are added to `reads`, and listed in `modules`.
    """

    def __init__(self, cls: type, reads: Reads) -> None:
        self.gaps: list[str] = []
        self.modules: list[ModuleType] = []
        self._reads, self._own = reads, cls
        self._bound: dict[str, object] = {}
        self._lines = [f'"""{cls.__name__}, as it was defined when the experiment was made."""']
        self._bind(cls.__name__, cls)
        if _is_importable(cls):
            self._set_attributes(cls)
        self.text = "\n\n".join(self._lines) + "\n"

    def _bind(self, name: str, value: object) -> None:
        if name in self._bound and self._bound[name] is value:
            return
        if name in self._bound:
            self.gaps.append(f"{name} (two things have that name)")
        self._bound[name] = value
        if isinstance(value, ModuleType):
            alias = "" if name == value.__name__ else f" as {name}"
            self._import(value, f"import {value.__name__}{alias}")
        elif not isinstance(value, Definition) or value.__name__ != name:
            self._lines.append(f"{name} = {self._expression(value, name)}")
        elif self._is_imported(value):
            self._import(sys.modules[value.__module__], f"from {value.__module__} import {name}")
        else:
            self._define(value)

    def _is_imported(self, value: Definition) -> bool:
        """Tell whether the text can import a definition, and so need not spell it out.

        A policy from a library is spelt out all the same, as a node may have nothing but Python.
        """
        module = sys.modules.get(value.__module__)
        in_library = value.__module__ != "__main__" and is_library(_file(module) or "site-packages")
        is_there = getattr(module, value.__qualname__, None) is value
        return _is_importable(value) or (in_library and is_there and value is not self._own)

    def _import(self, module: ModuleType, statement: str) -> None:
        own = user_modules()
        parts = [name for name in own if name.startswith(f"{module.__name__}.")]
        self._lines.append(statement)
        self._lines += [f"import {name}" for name in sorted(parts)]
        package = module.__name__.split(".")
        parents = [".".join(package[:length]) for length in range(1, len(package) + 1)]
        for name in own.keys() & {*parents, *parts}:
            if file := _file(own[name]):
                root = root_of(name, absolute(file))
                self._reads.add(with_imported_packages(absolute(file), root))
                self._reads.roots |= {root} - {self._reads.folder}
        self.modules += [m for m in own.values() if Path(_file(m)) in self._reads.files]

    def _define(self, value: Definition) -> None:
        source = self._source(value)
        self._lines.append(source or f"# {value.__name__} has no source: {_bytecode(value)}")
        if isinstance(value, type):
            self._set_attributes(value)
        for function in _functions(value):
            if function.__code__.co_filename == "<string>" and source:
                continue  # A decorator made it, and will again.
            path = function.__qualname__.rpartition("<locals>.")[2]
            for key in "__defaults__", "__kwdefaults__":
                if defaults := getattr(function, key):
                    self._lines.append(f"{path}.{key} = {self._expression(defaults, path)}")

    def _source(self, value: Definition) -> str | None:
        """Return a definition's code, having bound all the names in it."""
        node, functions = _node(value), list(_functions(value))
        module = sys.modules.get(value.__module__)
        scope: Mapping[str, Any] = ChainMap(
            {base.__name__: base for base in getattr(value, "__bases__", ())},
            *map(_closure, functions),
            *(function.__globals__ for function in functions),
            vars(module) if module else {},
        )
        used = [name for function in functions for name in _global_names(function.__code__)]
        used += [name for function in functions for name in function.__code__.co_freevars]
        if node:
            used += _names_outside_bodies(node)
        else:
            self.gaps.append(f"the source of {value.__name__}")
            used += [base.__name__ for base in getattr(value, "__bases__", ())]
        for name in dict.fromkeys(used):
            if name in scope and name not in ("__class__", "__name__", "object"):
                self._bind(name, scope[name])
        return ast.unparse(node) if node else None

    def _set_attributes(self, cls: type) -> None:
        """Write out a class's data attributes, which may have changed since it was defined."""
        for key, value in vars(cls).items():
            is_data = not (key.startswith("__") or hasattr(value, "__get__") or key == "_abc_impl")
            if is_data and type(cls) is type and not issubclass(cls, tuple):
                self._lines.append(f"{cls.__name__}.{key} = {self._expression(value, key)}")

    def _expression(self, value: Any, name: str) -> str:
        with suppress(Exception):  # Any object of the user's may be asked to pickle itself.
            return self._spell(value, name)
        self.gaps.append(f"the value of {name}")
        return f"None  # Unknown: {uuid.uuid4()}"

    def _spell(self, value: Any, name: str) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes):
            return repr(value)
        if kind is float:
            return repr(value) if abs(value) < float("inf") else f"float('{value}')"
        if kind in (list, tuple, set, frozenset):
            items = [self._spell(item, name) for item in value]
            listed = f"[{', '.join(items if kind in (list, tuple) else sorted(items))}]"
            return listed if kind is list else f"{kind.__name__}({listed})"
        if kind is dict:
            pairs = (f"{self._spell(k, name)}: {self._spell(v, name)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            return self._source(value) or repr(_bytecode(value))
        if isinstance(value, Definition):
            self._bind(value.__name__, value)
            return value.__name__
        if not self._is_imported(kind) and kind.__module__ != "builtins":
            self._bind(kind.__name__, kind)
            if isinstance(value, tuple):
                return f"{kind.__name__}(*{self._spell(tuple(value), name)})"
            state = self._spell(vars(value), name)
            made = f"object.__new__({kind.__name__})"
            return f"(lambda made: vars(made).update({state}) or made)({made})"
        if module := user_modules().get(kind.__module__):
            self._import(module, f"import {module.__name__}")
        return f"__import__('pickle').loads({pickle.dumps(value, protocol=4)!r})"


def _file(module: ModuleType | None) -> str:
    return getattr(module, "__file__", None) or ""


def _is_importable(value: Definition) -> bool:
    """Tell whether it is at the top of one of the user's modules, under that module's name."""
    module = user_modules().get(value.__module__)
    if not module or getattr(module, value.__qualname__, None) is not value:
        return False
    path = Path(_file(module)).with_suffix("")
    parts = path.parts[:-1] if path.name == "__init__" else path.parts
    names = tuple(value.__module__.split("."))
    return parts[-len(names) :] == names and all(name.isidentifier() for name in names)


def _functions(value: object) -> Iterator[FunctionType]:
    """Yield a function, or a class's methods, without their decorators."""
    for part in vars(value).values() if isinstance(value, type) else [value]:
        inner: Any = getattr(part, "fget", None) or getattr(part, "func", part)
        inner = inspect.unwrap(inner) if hasattr(inner, "__get__") else inner
        is_written = isinstance(inner, FunctionType) and not is_library(inner.__code__.co_filename)
        if inner is value or (is_written and inner.__module__ == value.__module__):
            yield inner


def _closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _global_names(code: CodeType) -> Iterator[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in loads)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)


def _names_outside_bodies(node: ast.AST) -> Iterator[str]:
    """Yield the names that are looked up as a definition is made, such as bases and decorators."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id
    later = node.body if isinstance(node, ast.FunctionDef) else []
    for child in ast.iter_child_nodes(node):
        if child not in later and not (isinstance(node, ast.Lambda) and child is node.body):
            yield from _names_outside_bodies(child)


def _node(value: Definition) -> ast.AST | None:
    """Find a definition by the lines of its functions, as a notebook's classes have no file."""
    codes = [function.__code__ for function in _functions(value)]
    cells = [name for name in list(linecache.cache) if not is_library(name)][::-1]
    files = [code.co_filename for code in codes] + [_file(sys.modules.get(value.__module__))]
    for file, code in zip([*files, *cells], [*codes, *[None] * (1 + len(cells))], strict=True):
        with suppress(SyntaxError, ValueError):
            found = [
                node
                for node in ast.walk(ast.parse("".join(linecache.getlines(file))))
                if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Lambda)
                and getattr(node, "name", "<lambda>") == value.__name__
                and (code is None or code.co_firstlineno in _lines(node))
            ]
            if len(found) == 1 and (code or not any(c.co_filename != "<string>" for c in codes)):
                return found[0]
    return None


def _lines(node: ast.ClassDef | ast.FunctionDef | ast.Lambda) -> range:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return range(first, (node.end_lineno or first) + 1)


def _bytecode(value: Definition) -> str:
    def parts(code: object) -> object:
        if isinstance(code, CodeType):
            return code.co_code, code.co_names, [parts(inner) for inner in code.co_consts]
        return sorted(map(repr, code)) if isinstance(code, frozenset) else code

    spelt = repr([(function.__name__, parts(function.__code__)) for function in _functions(value)])
    return hashlib.sha256(spelt.encode()).hexdigest()
