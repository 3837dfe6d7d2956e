"""Finds installed copies of the project's packages, so that the scratch copy can replace them.

It runs as a script in the project's root, with the user's own PYTHONPATH.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib import machinery, metadata
from pathlib import Path

from _faultlens_imports import REDIRECTIONS_PATH

RUNTIME_DIRECTORY = Path(__file__).parent
# The source roots that environment.rs puts on PYTHONPATH.
DEFAULT_SOURCE_ROOTS = {Path("."), Path("src"), Path("lib")}
METADATA_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
DECLARED_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


def get_import_unit(path: Path, root: Path) -> Path:
    """Returns the outermost regular package below `root` that contains `path`, else `path`."""
    packages = [parent for parent in path.parents if (root / parent / "__init__.py").is_file()]
    return next((package for package in reversed(packages) if package.parts), path)


def normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find_installed_units(units: set[Path]) -> dict[str, Path]:
    """Returns, by module name, the import units of the project's own distributions."""
    directories = {parent for unit in units for parent in (unit, *unit.parents)}
    metadata_paths = (directory / name for directory in directories for name in METADATA_FILES)
    declared_names = {
        normalize_name(name)
        for path in filter(os.path.isfile, metadata_paths)
        for name in DECLARED_NAME.findall(path.read_text(encoding="utf-8", errors="replace"))
    }
    installed_units = {}
    for distribution in metadata.distributions():
        is_local = '"file:' in (distribution.read_text("direct_url.json") or "")
        name = (distribution.read_text("METADATA") and distribution.metadata["Name"]) or ""
        if is_local or normalize_name(name) in declared_names:
            root = Path(str(distribution.locate_file("")))
            for file in distribution.files or ():
                if file.suffix == ".py" and file.parts[0] != "..":
                    unit = get_import_unit(Path(file), root)
                    installed_units[".".join(unit.with_suffix("").parts)] = root / unit
    return installed_units


def locate_module(parts: tuple[str, ...]) -> Path | None:
    """Returns the file or package directory of a module, without importing anything."""
    if not parts[0].isidentifier() or parts[0] == "__main__":
        return None
    spec = importlib.util.find_spec(parts[0])
    if spec is None:
        return None
    if len(parts) == 1:
        origin = Path(spec.origin) if spec.has_location and spec.origin else None
        return origin.parent if origin and origin.stem == "__init__" else origin
    candidates = (
        Path(directory, *parts[1:-1], parts[-1] + suffix)
        for directory in spec.submodule_search_locations or ()
        for suffix in ("", ".py")
    )
    return next(filter(Path.exists, candidates), None)


def is_standard_library(path: Path) -> bool:
    is_third_party = {"site-packages", "dist-packages"} & set(path.parts)
    return Path(sysconfig.get_path("stdlib")) in path.parents and not is_third_party


def list_modules(package: Path) -> set[Path]:
    return {path.relative_to(package) for path in package.rglob("*.py")}


def find_installed_copies(units: set[Path]) -> dict[str, tuple[Path, Path]]:
    """Returns, by module name, an import unit of the project and its installed copy."""
    installed_units = find_installed_units(units)
    copies: dict[str, tuple[Path, Path]] = {}
    unmatched_packages = []
    # Of two units with one name, the one nearer to the root wins.
    for unit in sorted(units, key=lambda unit: (len(unit.parts), unit)):
        parts = unit.with_suffix("").parts
        # Any of the directories above a unit may be a namespace package.
        for start in range(len(parts)):
            name, location = ".".join(parts[start:]), locate_module(parts[start:])
            if not location or is_standard_library(location) or location.is_dir() != unit.is_dir():
                continue
            is_in_default_root = Path(*parts[:start]) in DEFAULT_SOURCE_ROOTS
            is_other_checkout = location.parts[-len(parts) :] == unit.parts
            if is_in_default_root or is_other_checkout or name in installed_units:
                copies.setdefault(name, (unit, location))
                break
        else:
            unmatched_packages += [unit] if unit.is_dir() else []
    # A build backend can install a directory under another name.
    for name, location in installed_units.items():
        for package in unmatched_packages if name not in copies and location.is_dir() else ():
            installed_modules, modules = list_modules(location), list_modules(package)
            is_similar = 2 * len(installed_modules & modules) > len(installed_modules | modules)
            if is_similar and is_renamed_in_metadata(name, package):
                copies.setdefault(name, (package, location))
    return {name: paths for name, paths in copies.items() if not paths[0].samefile(paths[1])}


def is_renamed_in_metadata(module_name: str, package: Path) -> bool:
    """Whether a line of the project's metadata has both `module_name` and the path of `package`."""
    return any(
        module_name in line and package.as_posix() in line
        for path in filter(os.path.isfile, METADATA_FILES)
        for line in Path(path).read_text(encoding="utf-8", errors="replace").splitlines()
    )


def link_built_files(package: Path, installed_package: Path) -> Iterator[Path]:
    """Links into `package` the files that only its installed copy has, and yields each target."""
    for target in sorted(installed_package.iterdir()):
        link = package / target.name
        # An extension that was compiled from a Python module would shadow that module's probes.
        is_compiled_module = (
            target.name.endswith(tuple(machinery.EXTENSION_SUFFIXES))
            and (package / f"{target.name.partition('.')[0]}.py").exists()
        )
        if target.name == "__pycache__" or is_compiled_module or link.is_symlink():
            continue
        if not link.exists():
            link.symlink_to(target)
            yield target
        elif link.is_dir() and target.is_dir():
            yield from link_built_files(link, target)


def create_launcher() -> Path:
    """Returns an interpreter of this environment that redirects imports even under -I or -E."""
    import venv

    prefix = RUNTIME_DIRECTORY / "launcher"
    venv.create(prefix, symlinks=True)
    for program in Path(sys.executable).parent.iterdir():
        if not os.path.lexists(prefix / "bin" / program.name):
            (prefix / "bin" / program.name).symlink_to(program)
    directories = [*site.getsitepackages(), site.getusersitepackages()]
    bootstrap_path = str(RUNTIME_DIRECTORY / "_faultlens_bootstrap.py")
    statements = [
        "import runpy, site",
        *(f"site.addsitedir({directory!a})" for directory in directories if directory in sys.path),
        f"runpy.run_path({bootstrap_path!a})",
    ]
    site_packages = next(prefix.glob("lib/*/site-packages"))
    (site_packages / "faultlens.pth").write_text("; ".join(statements) + "\n", encoding="ascii")
    return prefix / "bin" / "python"


def redirect_installed_copies(exchange_path: Path) -> None:
    """Reads the ranked sources from `exchange_path`, and writes the result there."""
    sources = json.loads(exchange_path.read_bytes())
    copies = find_installed_copies({get_import_unit(Path(path), Path()) for path in sources})
    paths_by_module = {}
    built_files: list[str] = []
    for name, (unit, installed_unit) in copies.items():
        paths_by_module[name] = os.path.abspath(unit / "__init__.py" if unit.is_dir() else unit)
        if unit.is_dir():
            built_files += map(str, link_built_files(unit, installed_unit))
    if copies:
        redirections = {
            "modules": paths_by_module,
            "launcher": str(create_launcher()),
            "prefix": sys.prefix,
        }
        Path(REDIRECTIONS_PATH).write_text(json.dumps(redirections), encoding="utf-8")
    installation = {"python": sys.executable, "built_files": built_files}
    exchange_path.write_text(json.dumps(installation), encoding="utf-8")


if __name__ == "__main__":
    redirect_installed_copies(RUNTIME_DIRECTORY / "installation.json")
