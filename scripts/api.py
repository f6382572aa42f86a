#!/usr/bin/python3
"""Writes docs/api/ from the public declarations in the headers. A name without a `///` line is an error.

With --check it writes nothing, and fails if the pages are out of date.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, Index, TranslationUnit
from clang.cindex import CursorKind as Kind

ROOT = Path(__file__).resolve().parent.parent
HEADERS, PAGES = ROOT / "include/heed", ROOT / "docs/api"
PRIVATE_NAMESPACES = {"detail", "kernels"}
TYPES = {Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.CLASS_TEMPLATE, Kind.ENUM_DECL}
FUNCTIONS = {Kind.FUNCTION_DECL, Kind.FUNCTION_TEMPLATE, Kind.CXX_METHOD, Kind.CONSTRUCTOR, Kind.CONVERSION_FUNCTION}
VALUES = {Kind.FIELD_DECL, Kind.VAR_DECL, Kind.ENUM_CONSTANT_DECL}
ALIASES = {Kind.TYPE_ALIAS_DECL, Kind.TYPE_ALIAS_TEMPLATE_DECL, Kind.CONCEPT_DECL}


@dataclass
class Entry:
    name: str
    header: Path
    line: int
    declaration: str
    comment: str
    members: list["Entry"] = field(default_factory=list)


@cache
def source(path: str) -> bytes:
    return Path(path).read_bytes()


def declaration_of(cursor: Cursor) -> str:
    """On one line, without a body or a constructor's initialisers."""
    text = source(cursor.location.file.name)[cursor.extent.start.offset : cursor.extent.end.offset].decode()
    text = " ".join(re.sub(r"//.*", "", text).split())
    if cursor.kind in TYPES:
        return text.partition(" {")[0]
    return text.partition(" = ")[0] if cursor.kind == Kind.CONCEPT_DECL else re.sub(r"\binline ", "", text)


def comment_of(cursor: Cursor) -> str:
    """Lines that are indented are code."""
    lines = [re.sub(r"^\s*///<? ?", "", line) for line in (cursor.raw_comment or "").splitlines()]
    return " ".join(f"`{line.strip()}`" if line.startswith("    ") else line for line in lines if line)


def is_listed(cursor: Cursor) -> bool:
    """What every type has needs no line: copying, moving, comparing, and a module's list of its parts."""
    return (
        cursor.kind in TYPES | FUNCTIONS | VALUES | ALIASES
        and cursor.access_specifier in (AccessSpecifier.PUBLIC, AccessSpecifier.INVALID)
        and (cursor.kind not in TYPES or cursor.is_definition())
        and (cursor.kind in TYPES or cursor.canonical == cursor)
        and cursor.spelling != "members"
        and not cursor.spelling.startswith("<deduction guide")
        and not re.search(r"= (default|delete)$|\boverride$|^extern", declaration_of(cursor))
    )


def entries_in(scope: Cursor, prefix: str) -> Iterator[Entry]:
    for child in scope.get_children():
        cursor = (
            next(child.get_children()) if child.kind == Kind.FRIEND_DECL and "(" in declaration_of(child) else child
        )
        if cursor.kind == Kind.NAMESPACE:
            if (prefix or cursor.spelling == "heed") and cursor.spelling not in PRIVATE_NAMESPACES:
                is_inline = cursor.spelling in ("sse2", "neon")
                yield from entries_in(cursor, prefix if is_inline else f"{prefix}{cursor.spelling}::")
        elif prefix and is_listed(cursor):
            name = prefix + re.sub(r"(?<=\w)<.+>$", "", cursor.spelling)
            members = list(entries_in(cursor, name + "::")) if cursor.kind in TYPES else []
            place = Path(cursor.location.file.name), cursor.extent.start.line
            yield Entry(name.removeprefix("heed::"), *place, declaration_of(cursor), comment_of(cursor), members)


def unexplained(entries: list[Entry], owner: str = "") -> Iterator[Entry]:
    """Overloads share the first one's line, and a constructor may go by its type's."""
    for name, group in groupby(entries, lambda entry: entry.name):
        overloads = list(group)
        if not overloads[0].comment and name.rpartition("::")[2] != owner:
            yield overloads[0]
        for entry in overloads:
            yield from unexplained(entry.members, name.rpartition("::")[2])


def rows(members: list[Entry], prefix: str = "") -> Iterator[str]:
    for member in members:
        cells = f"{prefix}`{member.declaration}`", member.comment
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        yield from rows(member.members, prefix + "&emsp;")


def page(folder: str, entries: list[Entry]) -> str:
    blocks = [
        f"# {folder}",
        "`scripts/api.py` generates this page from the headers. [The index](README.md) says which to include.",
    ]
    for header, of_header in groupby(entries, lambda entry: entry.header):
        blocks.append(f"## [{header.relative_to(HEADERS)}](../../{header.relative_to(ROOT)})")
        for name, overloads in groupby(of_header, lambda entry: entry.name):
            blocks.append(f"### `{name}`")
            for entry in overloads:
                blocks.append(f"```cpp\n{entry.declaration}\n```\n{entry.comment}".strip())
                if entry.members:
                    blocks.append("\n".join(["| Member | |", "|---|---|", *rows(entry.members)]))
    return "\n\n".join(blocks) + "\n"


def public_entries() -> list[Entry]:
    everything = "".join(f'#include "{header}"\n' for header in sorted(HEADERS.rglob("*.hpp")))
    libraries = subprocess.check_output(["pkg-config", "--cflags", "eigen3", "ompi"], text=True).split()
    flags = ["-std=c++20", "-w", f"-I{HEADERS.parent}", *libraries]
    unit = Index.create().parse("all.cpp", flags, [("all.cpp", everything)], TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)
    for problem in unit.diagnostics:
        sys.exit(str(problem))
    return sorted(entries_in(unit.cursor, ""), key=lambda entry: entry.header)


def main() -> None:
    entries = public_entries()
    problems = [f"{entry.header}:{entry.line}: {entry.name} needs a /// line" for entry in unexplained(entries)]
    for folder, of_folder in groupby(entries, lambda entry: entry.header.relative_to(HEADERS).parts[0]):
        path, text = PAGES / f"{folder}.md", page(folder, list(of_folder))
        if "--check" not in sys.argv:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            problems.append(f"{path} is out of date; run scripts/api.py")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
