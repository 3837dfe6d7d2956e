"""The study's projects, as projects.toml lists them."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import CACHE_DIRECTORY

PACKAGE_DIRECTORY = Path(__file__).parent
REGRESSIONS_DIRECTORY = CACHE_DIRECTORY / "regressions"


@dataclass
class Project:
    name: str
    language: str
    # The package's name in its registry.
    package: str
    # The reference release, and then the earlier ones, newest first. A Debian version that ends
    # in ~ is taken without Debian's patches.
    releases: list[str]
    # Globs of the program's own files, in any release.
    sources: list[str]
    # Whether its faults were examined while operators and signals were chosen.
    shaped_the_design: bool = False
    # An earlier release whose kill matrix is also evaluated, in place of the reference's.
    earlier: str = ""
    # Test dependencies to fetch from the registry.
    needs: list[str] = field(default_factory=list)
    # Globs of files to delete, such as tests that need the network, another package or many
    # seconds.
    without: list[str] = field(default_factory=list)
    # A shell command that prepares the release for testing.
    prepare: str = ""
    # A shell command that lists tests, for a project whose own driver runs them all as one. Each
    # line is a name, a space and a command. A test passes if its exit code and output equal those
    # on the reference release.
    commands: str = ""
    # The settings for its faultlens.toml.
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def cache_directory(self) -> Path:
        return REGRESSIONS_DIRECTORY / self.name

    def list_source_files(self, release: Path) -> list[Path]:
        return sorted({path for glob in self.sources for path in release.glob(glob)})


def load_projects() -> list[Project]:
    tables = tomllib.loads((PACKAGE_DIRECTORY / "projects.toml").read_text())
    return [
        Project(**{"name": name, "package": name, **fields, "releases": fields["releases"].split()})
        for name, fields in tables.items()
    ]
