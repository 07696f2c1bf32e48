"""A hook of MkDocs. The site has the repository's layout, so that each relative link works in both."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
PATTERNS = ("*.md", "docs/**/*.*", "migration_guide/**/*.md", "migration_guide/**/*.py", "examples/**/*.py")


def on_files(files: Files, config: Any) -> Files:
    of_the_theme = [each for each in files if each.src_dir != config.docs_dir]
    paths = (path.relative_to(ROOT).as_posix() for pattern in PATTERNS for path in sorted(ROOT.glob(pattern)))
    return Files([*of_the_theme, *(File(path, str(ROOT), config.site_dir, False) for path in paths)])
