"""Published packages, fetched by each language's own tools and cached for the next run."""

import os
import tarfile
import tempfile
from pathlib import Path

from common import CACHE_DIRECTORY, run_timed
from pypi_simple import PyPISimple

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
MAVEN_DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"


def fetch_crate(name: str, version: str) -> Path:
    """Fetches through a lock file, since nothing else makes Cargo fetch a yanked release."""
    with tempfile.TemporaryDirectory() as directory:
        for step in (
            "init --name user",
            f"add {name}@*",
            f"update {name} --precise {version}",
            "fetch",
        ):
            run_timed(["cargo", *step.split()], Path(directory))
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next(cargo_home.glob(f"registry/src/*/{name}-{version}"))


def fetch_sdist(package: str, version: str) -> Path:
    """Downloads without pip, which would run the setup.py of an old release."""
    directory = CACHE_DIRECTORY / "sdists" / f"{package}-{version}"
    if not directory.exists():
        archive = directory.with_name(f"{directory.name}.tar.gz")
        with PyPISimple() as index:
            files = index.get_project_page(package).packages
            distribution = next(
                file for file in files if file.filename.endswith(f"-{version}.tar.gz")
            )
            index.download_package(distribution, archive)
        with tarfile.open(archive) as tar_file:
            tar_file.extractall(directory, filter="data")
    return next(directory.iterdir())


def fetch_jar(artifact: str, classifier: str = "") -> Path:
    """`artifact` is group:name:version."""
    parts = [*artifact.split(":")[1:], classifier]
    path = CACHE_DIRECTORY / "jars" / f"{'-'.join(parts).rstrip('-')}.jar"
    if not path.exists():
        artifact_option = f"-Dartifact={artifact}:jar:{classifier}".rstrip(":")
        copy_goal = f"{MAVEN_DEPENDENCY_PLUGIN}:copy"
        run_timed(
            ["mvn", "-B", "-q", copy_goal, artifact_option, f"-DoutputDirectory={path.parent}"],
            Path("/"),
        )
    return path


def fetch_debian_source(package: str, version: str, is_patched: bool) -> Path:
    """Downloads and unpacks a source package once, using a private apt source list."""
    apt_directory = CACHE_DIRECTORY / "debian"
    directory = apt_directory / f"{package}-{version}{'' if is_patched else '-upstream'}"
    if directory.exists():
        return directory
    (apt_directory / "lists/partial").mkdir(parents=True, exist_ok=True)
    mirrors = run_timed(
        ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    ).output
    (apt_directory / "sources.list").write_text(
        "".join(
            f"deb-src [signed-by={KEYRING}] {mirrors.split()[0]} {release} main\n"
            for release in ("bookworm", "trixie")
        )
    )
    apt_command = [
        "apt-get",
        f"-oDir::Etc::SourceList={apt_directory}/sources.list",
        "-oDir::Etc::SourceParts=/dev/null",
        f"-oDir::State::Lists={apt_directory}/lists",
        f"-oDir::Cache={apt_directory}",
    ]
    run_timed([*apt_command, "update"])
    download_command = [*apt_command, "source", "--download-only", f"{package}={version}"]
    if is_patched:
        run_timed(download_command, apt_directory)
        run_timed(["dpkg-source", "-x", f"{package}_{version}.dsc", directory], apt_directory)
    else:
        run_timed([*download_command, "--tar-only"], apt_directory)
        upstream_archives = apt_directory.glob(f"{package}_{version.rsplit('-', 1)[0]}.orig.tar.??")
        directory.mkdir()
        run_timed(["tar", "-xf", next(upstream_archives), "--strip-components=1", "-C", directory])
    return directory
