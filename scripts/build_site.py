"""Builds the site in build/site, and fails on a broken link.

Zensical reads one folder. So the pages are gathered there in the repository's layout, and each relative link works in
both places.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = ROOT / "build" / "pages"
PATTERNS = ("*.md", "docs/**/*.*", "migration_guide/**/*.md", "migration_guide/**/*.py", "examples/**/*.py")


def gather():
    shutil.rmtree(PAGES, ignore_errors=True)
    for path in (path for pattern in PATTERNS for path in ROOT.glob(pattern)):
        copy = PAGES / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def missing_files():
    """Zensical checks the links to pages, but not those to scripts and images."""
    for page in sorted(PAGES.rglob("*.md")):
        for link in re.findall(r"\]\(([\w./-]+)\)", page.read_text("utf-8")):
            if not (page.parent / link).exists():
                yield f"{page.relative_to(PAGES)}: there is no {link}"


if __name__ == "__main__":
    gather()
    status = subprocess.call([sys.executable, "-m", "zensical", "build", "--clean", "--strict"], cwd=ROOT)
    sys.exit("\n".join(missing_files()) or status)
