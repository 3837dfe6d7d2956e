"""Each change that a release made to one function, as hunks that revert it in the reference."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from .projects import Project
from .releases import ensure_release
from .units import Line, parse_units


@dataclass
class Unit:
    file: str
    text: list[bytes]
    lines: list[Line]

    def get_line_keys(self) -> list[tuple[int, str]]:
        return [(line.indent, " ".join(line.tokens)) for line in self.lines]

    def get_tokens(self, start: int = 0, end: int | None = None) -> list[str]:
        return [token for line in self.lines[start:end] for token in line.tokens]


@dataclass
class Hunk:
    """Lines `start` to `end` of the reference release, and the `old_lines` that replace them."""

    start: int
    end: int
    old_lines: list[bytes]
    tokens: list[str]


@dataclass
class Change:
    name: str
    unit: Unit
    hunks: list[Hunk]

    def render_reverted_source(self) -> bytes:
        text = list(self.unit.text)
        for hunk in reversed(self.hunks):
            text[hunk.start : hunk.end] = hunk.old_lines
        return b"".join(text)


def read_units(project: Project, directory: Path) -> dict[tuple[str, str], Unit]:
    """Units by (file stem, unit name), so that they still match if a release moves directories."""
    units = {}
    for path in project.list_source_files(directory):
        source = path.read_bytes()
        file, text = str(path.relative_to(directory)), source.splitlines(keepends=True)
        for name, lines in parse_units(source, project.language).items():
            stem = path.parent.name if path.stem in ("mod", "__init__") else path.stem
            units[stem, name] = Unit(file, text, lines)
    return units


def compute_hunks(before: Unit, after: Unit, reference: Unit) -> list[Hunk]:
    """The hunks that revert the change from `before` to `after` in `reference`.

    Empty if a later release changed the same lines again. Formatting-only edits are not reverted.
    """
    blocks = SequenceMatcher(
        None, after.get_line_keys(), reference.get_line_keys(), False
    ).get_matching_blocks()
    reference_lines = {
        after_start + offset: reference.lines[reference_start + offset]
        for after_start, reference_start, size in blocks
        for offset in range(size)
    }
    hunks = []
    edits = SequenceMatcher(
        None, before.get_line_keys(), after.get_line_keys(), False
    ).get_opcodes()
    for kind, old_start, old_end, start, end in edits:
        old_lines, tokens = before.lines[old_start:old_end], before.get_tokens(old_start, old_end)
        is_reindented = (
            old_lines and start < end and old_lines[0].indent != after.lines[start].indent
        )
        if kind == "equal" or (tokens == after.get_tokens(start, end) and not is_reindented):
            continue
        if start < end and all(line in reference_lines for line in range(start, end)):
            span = reference_lines[start].start, reference_lines[end - 1].end
        elif start == end and start - 1 in reference_lines:
            span = reference_lines[start - 1].end, reference_lines[start - 1].end
        elif start == end and start in reference_lines:
            span = reference_lines[start].start, reference_lines[start].start
        else:
            return []
        hunks.append(
            Hunk(
                *span,
                before.text[old_lines[0].start : old_lines[-1].end] if old_lines else [],
                tokens,
            )
        )
    return hunks


def count_words(project: Project, directory: Path) -> Counter[str]:
    texts = (path.read_text("latin-1") for path in project.list_source_files(directory))
    return Counter(word for text in texts for word in re.findall(r"\w+", text))


def iter_changes(project: Project) -> Iterator[Change]:
    """Yields changes newest first. An identical change to several functions is yielded once."""
    directory = ensure_release(project, project.releases[0])
    reference_units = read_units(project, directory)
    reference_words = count_words(project, directory)
    seen: set[object] = set()
    later_units = reference_units
    for version, previous_version in pairwise(project.releases):
        directory = ensure_release(project, previous_version)
        earlier_units = read_units(project, directory)
        earlier_words = count_words(project, directory)
        for key in sorted(earlier_units.keys() & later_units.keys() & reference_units.keys()):
            before, after, unit = earlier_units[key], later_units[key], reference_units[key]
            hunks = compute_hunks(before, after, unit)
            restored = tuple(token for hunk in hunks for token in hunk.tokens)
            removed = (b"".join(unit.text[hunk.start : hunk.end]).split() for hunk in hunks)
            content = (restored, *(b"".join(text) for text in removed))
            # Reverted code cannot work if it uses a name that was defined elsewhere and has since
            # been removed.
            missing_tokens = (token for token in restored if token not in reference_words)
            is_self_contained = all(
                earlier_words[name] <= before.get_tokens().count(name) for name in missing_tokens
            )
            if hunks and is_self_contained and content not in seen:
                seen.add(content)
                label = re.sub(r"\W+", "-", re.sub(r"<.*?>|\(.*", "", key[1])).strip("-")
                name = f"{re.split('[-+]', version)[0] if '.' in version else version[:10]}-{label}"
                while name in seen:
                    name += "+"
                seen.add(name)
                yield Change(name, unit, hunks)
        later_units = earlier_units
