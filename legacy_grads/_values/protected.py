"""Recognises our own files, which are all that a result may replace."""

from __future__ import annotations

import re
import zipfile
from typing import NamedTuple

MANIFEST = "__manifest__"
HOLDS_DATA = "A recording holds rows of your training data, and your weights. So only you may read the file."
_START_BYTES = 4096


class FileKind(NamedTuple):
    """A kind of file that we write."""

    words: str
    start: bytes  # a pattern


ARCHIVE = FileKind(".npz", rb"PK\x03\x04.{26}__manifest__\.npy")  # also where it is cut short
HTML = FileKind("HTML report", rb'<!doctype html>\s*<html lang="en"><head>.*?<title>\w+ parity: [A-Z]+</title>')
JUNIT = FileKind("JUnit report", rb'<\?xml [^>]*>\s*<testsuites [^>]*><testsuite [^>]*name="legacy-grads ')


def may_replace(name: str, output: FileKind) -> bool:
    """Whether the file is an earlier output of that kind, or is empty, as `mktemp` leaves one."""
    with open(name, "rb") as file:
        start = file.read(_START_BYTES)
    if not start or re.match(output.start, start, re.DOTALL):
        return True
    try:
        with zipfile.ZipFile(name) as archive:
            return output is ARCHIVE and f"{MANIFEST}.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False
