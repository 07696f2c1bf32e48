"""Writes docs/api.md from the docstrings. It reads the source, and imports neither it nor TensorFlow."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Any, Iterator

import griffe

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/api.md"
HEAD = """\
# Python API

<!-- scripts/api_page.py writes this page from the docstrings -->

"""
# By heading: the prefix that users write, the module, and the names; all public names of that module if there are none.
PARTS = {
    "Gradients": ("lg", "", "gradients gradient_function from_function from_session Gradients GradientLogger"),
    "Targets and sources": ("lg", "", "output tensor weights inputs layers"),
    "Comparing": ("lg", "", "parity record verify compare check_numerically testing.assert_parity Report"),
    "Old files and old stacks": ("lg", "", "load connect enable_legacy detect Runtime"),
    "Errors": ("lg", "", "Error GradientWarning"),
    "The backend": ("K", "backend.", ""),
    "Pins": ("pinned", "pinned.", ""),
}
# The others are those of Keras 2.2.4, and are only listed.
OWN_IN_BACKEND = (
    "gradients function learning_phase get_session model_loss get_gradients get_updates gradient_override_map"
)
INTRODUCTIONS = {
    "The backend": "`from legacy_grads import backend as K`. [The backend's page](backend.md) explains it.",
    "Pins": "`from legacy_grads import pinned`, on Keras 3. [The pins' page](pinned.md) explains them.",
}
# What a public function returns, where that has public methods.
RESULTS = {"connect": "_worker.connection.Connection"}


def package() -> Any:
    return griffe.load("legacy_grads", search_paths=[ROOT], docstring_parser="google", allow_inspection=False)


def documented(library: Any) -> Iterator[tuple[str, str, Any]]:
    """The heading, the name as users write it, and the function or class."""
    for heading, (prefix, module, names) in PARTS.items():
        names = OWN_IN_BACKEND if prefix == "K" else names
        for name in names.split() or sorted(names_in(library, module), key=str.lower):
            yield heading, f"{prefix}.{name}", library[module + name].final_target if "." not in name else library[name]
            if name in RESULTS:
                yield heading, RESULTS[name].rpartition(".")[2], library[RESULTS[name]]


def names_in(library: Any, module: str) -> list[str]:
    members = library[module.rstrip(".")].members
    return [name for name, each in members.items() if each.is_alias and f"._{module}" in each.target_path]


def parameters_of(item: Any) -> list[Any]:
    function = item.members.get("__init__") if item.is_class else item
    found = function.parameters if function is not None and function.is_function else ()
    return [each for each in found if each.name != "self" and not each.name.startswith("_")]


def signature(name: str, item: Any) -> str:
    words: list[str] = []
    for each in parameters_of(item):
        kind = each.kind.value
        if kind == "keyword-only" and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(kind)
        words.append(stars + each.name if stars else each.name + ("" if each.default is None else f"={each.default}"))
    return f"{name}({', '.join(words)})"


def sections_of(item: Any) -> list[Any]:
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    return item.docstring.parse("google", trim_doctest_flags=False, **options) if item.docstring else []


def filled(text: str, indent: str = "") -> str:
    options = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(" ".join(text.split()), 120, subsequent_indent=indent, **options)


def rendered(section: Any) -> Iterator[str]:
    kind = section.kind.value
    if kind == "text":
        yield section.value
    elif kind in ("parameters", "attributes"):
        yield "**Arguments**" if kind == "parameters" else "**Attributes**"
        names = (", ".join(f"`{name}`" for name in each.name.split(", ")) for each in section.value)
        yield "\n".join(filled(f"- {name}: {each.description}", "  ") for name, each in zip(names, section.value))
    elif kind == "returns":
        yield filled(f"**Returns.** {section.value[0].description}")
    elif kind == "raises":
        yield from (filled(f"**Raises** `{each.annotation}` {each.description}") for each in section.value)
    else:
        yield from (f"```pycon\n{text}\n```" if part.value == "examples" else text for part, text in section.value)


def methods_of(item: Any) -> Iterator[str]:
    for name, member in item.all_members.items():
        is_own = not member.is_alias or member.target_path.startswith("legacy_grads.")
        if (
            is_own
            and not name.startswith("_")
            and member.docstring
            and not item.path.startswith("legacy_grads._pinned")
        ):
            shown = signature(name, member) if member.is_function else name
            yield filled(f"- `{shown}`: {member.docstring.value}", "  ")


def entry(name: str, item: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if item.is_function or (name != "lg.Gradients" and parameters_of(item) and "Args:" in item.docstring.value):
        yield f"```text\n{filled(signature(name, item), '    ')}\n```"
    for section in sections_of(item):
        methods = list(methods_of(item)) if item.is_class and section.kind.value == "examples" else []
        if methods:
            yield from ("**Members**", "\n".join(methods))
        yield from rendered(section)


def page() -> str:
    library, last = package(), None
    blocks = [block for section in sections_of(library)[1:] for block in rendered(section)]
    for heading, name, item in documented(library):
        if heading != last:
            blocks += filter(None, (f"## {heading}", INTRODUCTIONS.get(heading)))
        if heading != last and heading == "The backend":
            others = sorted(set(names_in(library, "backend.")) - set(OWN_IN_BACKEND.split()))
            listed = ", ".join(f"`{each}`" for each in others)
            blocks.append(
                filled(f"These take the arguments and give the results that they had in Keras 2.2.4: {listed}.")
            )
        last = heading
        blocks += entry(name, item)
    return HEAD + "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
