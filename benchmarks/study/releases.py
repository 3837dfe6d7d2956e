"""Fetches a project's releases from its language's registry."""

import shutil
import zipfile
from pathlib import Path

from registries import fetch_crate, fetch_debian_source, fetch_jar, fetch_sdist

from .projects import Project


def fetch_release(project: Project, version: str, directory: Path) -> None:
    package = project.package
    match project.language:
        case "python":
            shutil.copytree(fetch_sdist(package, version), directory)
        case "rust":
            shutil.copytree(fetch_crate(package, version), directory)
        case "java":
            classifiers = {"src/main/java": "sources"}
            if version == project.releases[0]:
                classifiers["src/test/java"] = "test-sources"
            for source_root, classifier in classifiers.items():
                zipfile.ZipFile(fetch_jar(f"{package}:{version}", classifier)).extractall(
                    directory / source_root
                )
        case "c":
            source = fetch_debian_source(package, version.rstrip("~"), not version.endswith("~"))
            shutil.copytree(source, directory, symlinks=True, ignore=shutil.ignore_patterns(".pc"))


def ensure_release(project: Project, version: str) -> Path:
    """The release as published. It is downloaded once, and never changed."""
    directory = project.cache_directory / "releases" / version
    if not directory.exists():
        partial_directory = directory.with_name("partial")
        shutil.rmtree(partial_directory, ignore_errors=True)
        directory.parent.mkdir(parents=True, exist_ok=True)
        fetch_release(project, version, partial_directory)
        partial_directory.rename(directory)
    return directory
