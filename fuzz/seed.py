#!/usr/bin/env python3
"""Fills fuzz/corpus/ from the repository's test data."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def texts(*patterns: str) -> list[str]:
    return [path.read_text() for pattern in patterns for path in ROOT.glob(pattern)]


def literals(*patterns: str) -> Iterator[str]:
    """The strings in Rust or TOML source that JSON can read too."""
    for literal in re.findall(r'"(?:[^"\\]|\\.)*"', "".join(texts(*patterns)), re.DOTALL):
        try:
            yield json.loads(literal, strict=False)
        except ValueError:
            pass


def shell() -> Iterator[str]:
    yield from literals("core/tests/effects.rs", "tests/gates/*.toml")
    for row in texts("tests/shell/commands.jsonl")[0].splitlines():
        yield json.loads(row)["command"]


def envelopes() -> Iterator[str]:
    events = [line.split("=") for line in texts("adapter/tests/envelopes/events.txt")[0].splitlines()]
    for path in ROOT.glob("adapter/tests/envelopes/*/*.json"):
        event = next(event for start, event in events if path.name.startswith(start))
        yield f"{event}\n{json.dumps(json.loads(path.read_text()))}"


def edits() -> Iterator[str]:
    for text in literals("host/src/files/tests/*.rs", "core/src/patch.rs"):
        lines = text.splitlines() or [""]
        hunk = f"@@\n-{lines[0]}\n+né\n" + "".join(f" {line}\n" for line in lines[1:])
        patch = text if "***" in text else f"*** Begin Patch\n*** Update File: a.rs\n{hunk}*** End Patch\n"
        yield "\f".join([text, patch, "\n".join(line.strip() for line in lines[:3]), "\tné\n  b"])


def streams() -> Iterator[str]:
    for case in texts("host/src/provider/wire/tests/streams.txt")[0].split("\n# ")[1:]:
        yield "\n".join(line for line in case.splitlines()[1:] if not line.startswith("= "))


def documents() -> Iterator[str]:
    yield from literals("core/src/work/*.rs", "core/src/policy/*.rs", "core/src/*.rs", "tests/gates/*.toml")
    yield from texts("agents/*.md", "skills/*/*.md", "commands/*.md")
    yield from re.findall(r"```toml\n(.*?)```", "".join(texts("docs/*.md")), re.DOTALL)


for target in shell, envelopes, edits, streams, documents:
    corpus = ROOT / "fuzz/corpus" / target.__name__
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in target():
        data = seed.encode(errors="replace")
        (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
