"""Finds the files of a project that are Python 2, and converts them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple, Sequence

from .._python2 import detection
from .._python2.conversion import converted
from .._run import cache
from ..errors import FileError
from .findings import Rule, Severity
from .located import LocatedFinding
from .sources import UNREADABLE, SourceFile


class Conversion(NamedTuple):
    codes: dict[Path, str]
    failures: dict[Path, LocatedFinding]
    reason: str | None = None  # why the code was taken for Python 2, unless the user said so


def convert(paths: Sequence[Path], is_python2: bool | None) -> Conversion:
    scripts = {os.path.abspath(path): path for path in paths if path.suffix != ".ipynb" and os.path.isfile(path)}
    reasons = {} if is_python2 is False else detection.programs_among(list(scripts), is_python2)
    found = Conversion({}, {}, next(filter(None, reasons.values()), None))
    files = {file.path for program in reasons for file in detection.files_of(program, surely=False)}
    # Beside a script, a sibling is imported by its plain name, even in a package.
    of_scripts = {os.path.dirname(program) for program in reasons if not program.endswith("__init__.py")}
    for name in sorted(files & scripts.keys()):
        path, folder = scripts[name], os.path.dirname(name)
        is_in_package = os.path.exists(os.path.join(folder, "__init__.py")) and folder not in of_scripts
        library = cache.require("python2", may_fetch=True)
        try:
            code = SourceFile(path).code
            if "legacy_grads" not in code:  # or it has been converted
                found.codes[path] = converted(code, str(path), library, is_in_package=is_in_package).whole()
        except FileError as error:
            found.failures[path] = LocatedFinding(path, 1, 1, Rule.UNREADABLE, str(error), severity=Severity.CRASHES)
        except UNREADABLE:
            continue  # it is named when its turn comes
    return found
