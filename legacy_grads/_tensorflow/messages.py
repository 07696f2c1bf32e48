"""Shortens TensorFlow's error messages."""

from __future__ import annotations

import re


def gist(error: BaseException) -> str:
    """The lines of a TensorFlow error that say what is wrong, without the stack that it embeds."""
    text = re.sub(r"\x1b\[\d+m", "", getattr(error, "message", None) or str(error))
    text = re.split(r"Original stack trace|Errors may have originated|(?:Call a|A)rguments received", text)[0]
    # A frame's line is followed by its code, where Python printed it.
    text = re.sub(r'File ".*", line \d+, in .*(\n {6,}\S.*)?|\S+\.py:\d+ \S+.*\n.*', "", text)
    noise = ("Detected at node", "in user code", "Graph execution error", "[[", "Node:")
    summary = " ".join(line for line in map(str.strip, text.splitlines()) if line and not line.startswith(noise))
    summary = summary if len(summary) <= 500 else "..." + summary[-500:]
    return summary if summary.endswith((".", "?")) else summary + "."
