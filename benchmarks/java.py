"""Java libraries, compared with PIT and GZoltar.

    benchmarks/run java pit [SUBJECT]...                 a full kill matrix, compared with PIT's
    benchmarks/run java plain SUBJECT COUNT              about COUNT mutants, also run with --plain
    benchmarks/run java whole SUBJECT [OPTION]...        the time and peak memory of `mutate`
    benchmarks/run java refresh SUBJECT [OPTION]...      the same again, after a change to one function
    benchmarks/run java bugs                             where two real bugs of commons-cli rank
    benchmarks/run java gzoltar [SUBJECT]...             coverage alone, compared with GZoltar

Sources come from Debian, as for the C benchmark. Each project is built once before any timing, so
that nothing is downloaded during a measurement.
"""

import contextlib
import random
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
from cases import TECHNIQUES, compare_with_plain, get_function_rank, read_csv_rows
from common import (
    CACHE_DIRECTORY,
    FAULTLENS,
    Timing,
    print_header,
    print_row,
    run_timed,
)
from registries import MAVEN_DEPENDENCY_PLUGIN, fetch_debian_source

SKIPPED_PLUGINS = ["rat", "enforcer", "animal.sniffer", "jacoco", "maven.buildNumber"]
MAVEN = ["mvn", "-B", "-q", *(f"-D{plugin}.skip" for plugin in SKIPPED_PLUGINS)]
PIT_PLUGIN_XML = """<plugin><groupId>org.pitest</groupId><artifactId>pitest-maven</artifactId>
<version>1.30.2</version><dependencies><dependency><groupId>org.pitest</groupId>
<artifactId>pitest-junit5-plugin</artifactId><version>1.2.3</version></dependency></dependencies>
</plugin>"""
GZOLTAR_VERSION = "1.7.3"


@dataclass
class Subject:
    package: str
    version: str
    # Both tools mutate the classes under `class_prefixes`, and run the tests in `test_directory`.
    class_prefixes: list[str]
    test_directory: str


COMMONS = "org/apache/commons"
LANG3_RELEASE = ("libcommons-lang3-java", "3.12.0-2+deb12u1")
SUBJECTS = {
    "cli": Subject("libcommons-cli-java", "1.6.0-1", [f"{COMMONS}/cli/"], f"{COMMONS}/cli"),
    "csv": Subject("commons-csv", "1.9.0-1", [f"{COMMONS}/csv/"], f"{COMMONS}/csv"),
    "math": Subject(*LANG3_RELEASE, [f"{COMMONS}/lang3/math/"], f"{COMMONS}/lang3/math"),
    "text": Subject(*LANG3_RELEASE, [f"{COMMONS}/lang3/text/"], f"{COMMONS}/lang3/text"),
    "lang3": Subject(*LANG3_RELEASE, [f"{COMMONS}/lang3/"], f"{COMMONS}/lang3"),
    "joda": Subject("libjoda-time-java", "2.10.14-1", ["org/joda/"], "org/joda"),
}
# Fixes of commons-cli 1.6.0 to revert: the function, its class, and a pattern for the text to
# delete.
BUGS = [
    (
        "DefaultParser.isJavaProperty(String)",
        "DefaultParser",
        r"token.isEmpty\(\) \? null : ",
    ),
    (
        "Option$Builder.optionalArg(boolean)",
        "Option",
        r"this.argCount = optionalArg \?.*;",
    ),
]


def prepare_project(name: str, work_directory: Path) -> Path:
    """Returns a copy of the subject with its classes built, like a developer's checkout."""
    subject, built_project = SUBJECTS[name], CACHE_DIRECTORY / "java" / name
    if not (built_project / "faultlens.toml").exists():
        shutil.rmtree(built_project, ignore_errors=True)
        shutil.copytree(fetch_debian_source(subject.package, subject.version, False), built_project)
        test_root = built_project / "src/test/java"
        for test in test_root.rglob("*.java"):
            if not test.is_relative_to(test_root / subject.test_directory):
                test.unlink()
        if name == "joda":
            # Current JDKs no longer compile language level 1.5.
            pom = built_project / "pom.xml"
            pom.write_text(re.sub(r"(<maven.compiler.\w+>)1.5", r"\g<1>8", pom.read_text()))
        run_timed([*MAVEN, "test", "-DskipTests"], built_project)
        globs = [f"src/main/java/{prefix}*" for prefix in subject.class_prefixes]
        (built_project / "faultlens.toml").write_text(f"include = {globs}\n")
    return shutil.copytree(built_project, work_directory / name)


def run_pit(name: str, project: Path) -> tuple[Timing, str]:
    pom = project / "pom.xml"
    management_pattern = "<pluginManagement>\\s*<plugins>"
    pom.write_text(
        re.sub(management_pattern, lambda tags: tags[0] + PIT_PLUGIN_XML, pom.read_text(), count=1)
    )
    targets = ",".join(f"{prefix}*" for prefix in SUBJECTS[name].class_prefixes).replace("/", ".")
    command = [*MAVEN, "test-compile", "org.pitest:pitest-maven:mutationCoverage"]
    run_timed([*MAVEN, "org.pitest:pitest-maven:mutationCoverage", "-DskipPitest"], project)
    command += [
        f"-DtargetClasses={targets}",
        "-DtargetTests=org.*",
        "-Dthreads=2",
    ]
    command += ["-DfullMutationMatrix", "-DoutputFormats=XML", "-DskipFailingTests"]
    return run_timed(command, project), (project / "target/pit-reports/mutations.xml").read_text()


def benchmark_pit(work_directory: Path, *names: str) -> None:
    columns = [
        "Mutants",
        "Seconds",
        "CPU seconds",
        "Mutants a second",
        "Incomplete rows",
    ]
    print_header("Subject", "Tool", *columns)

    def print_result(
        name: str, tool: str, mutant_count: int, timing: Timing, incomplete_count: int
    ) -> None:
        rate = mutant_count / timing.seconds
        print_row(
            name, tool, mutant_count, timing.seconds, timing.cpu_seconds, rate, incomplete_count
        )

    for name in names or ["cli", "math", "text"]:
        project = prepare_project(name, work_directory)
        case = CACHE_DIRECTORY / "java" / f"{name}-case"
        shutil.rmtree(case, ignore_errors=True)
        faultlens_timing = run_timed([FAULTLENS, "mutate", project, "--jobs", "2", "--out", case])
        matrix = read_csv_rows(case / "kill-matrix.csv")
        print_result(
            name,
            "Faultlens",
            len(matrix),
            faultlens_timing,
            sum(bool(row.get("unknown")) for row in matrix),
        )
        peer_timing, report = run_pit(name, project)
        incomplete_rows = re.findall("status='(?:TIMED_OUT|MEMORY_ERROR|RUN_ERROR)'", report)
        print_result(name, "PIT", report.count("<mutation "), peer_timing, len(incomplete_rows))


def benchmark_full_matrix(work_directory: Path, name: str, *options: str) -> None:
    project, case = prepare_project(name, work_directory), CACHE_DIRECTORY / "java" / f"{name}-case"
    runner_peak_bytes = total_peak_bytes = 0
    start = time.perf_counter()
    runner = psutil.Popen([FAULTLENS, "mutate", project, "--fresh", "--out", case, *options])
    while runner.poll() is None:
        with contextlib.suppress(psutil.Error):
            resident_sizes = [
                process.memory_info().rss for process in (runner, *runner.children(recursive=True))
            ]
            runner_peak_bytes, total_peak_bytes = (
                max(runner_peak_bytes, resident_sizes[0]),
                max(total_peak_bytes, sum(resident_sizes)),
            )
        time.sleep(0.5)
    if runner.returncode:
        raise SystemExit("mutate failed")
    seconds, matrix = time.perf_counter() - start, read_csv_rows(case / "kill-matrix.csv")
    kill_count = sum(len(row["killed_by"].split()) for row in matrix)
    print_header("Mutants", "Tests", "Kills", "Seconds", "The runner, MB", "With its JVMs, MB")
    test_count = len(read_csv_rows(case / "kill-tests.csv"))
    print_row(
        len(matrix),
        test_count,
        kill_count,
        seconds,
        runner_peak_bytes >> 20,
        total_peak_bytes >> 20,
    )


def benchmark_refresh(work_directory: Path, name: str, *options: str) -> None:
    """Times a refresh after appending a comment in a random function, which changes no cell."""
    project = prepare_project(name, work_directory)
    full_case = CACHE_DIRECTORY / "java" / f"{name}-case"
    before = read_csv_rows(full_case / "kill-matrix.csv")
    mutant = random.Random(0).choice([row for row in before if row["killed_by"]])
    lines = (project / mutant["file"]).read_bytes().split(b"\n")
    lines[int(mutant["line"]) - 1] += b" // changed"
    (project / mutant["file"]).write_bytes(b"\n".join(lines))
    case = shutil.copytree(full_case, work_directory / "case")
    seconds = run_timed([FAULTLENS, "mutate", project, "--out", case, *options]).seconds
    after = read_csv_rows(case / "kill-matrix.csv")
    equal_count = sum(old_row == new_row for old_row, new_row in zip(before, after, strict=True))
    print_header("Function", "Seconds", "Rows as before")
    print_row(mutant["function"], seconds, f"{equal_count} of {len(before)}")


def benchmark_plain(work_directory: Path, name: str, count: str) -> None:
    project = prepare_project(name, work_directory)
    case = shutil.copytree(ensure_full_case(name, project), work_directory / "case")
    print(compare_with_plain([FAULTLENS, "mutate", str(project)], case, 1.0, int(count)))


def ensure_full_case(name: str, project: Path) -> Path:
    """Returns the case that the `pit` benchmark cached, or else makes it."""
    case = CACHE_DIRECTORY / "java" / f"{name}-case"
    if not case.exists():
        run_timed([FAULTLENS, "mutate", project, "--out", case])
    return case


def revert_fix(project: Path, class_name: str, fix_pattern: str) -> None:
    source = project / f"src/main/java/{COMMONS}/cli/{class_name}.java"
    text, count = re.subn(fix_pattern, "", source.read_text())
    assert count == 1, f"{class_name} has {count} matches of {fix_pattern}"
    source.write_text(text)


def benchmark_bugs(work_directory: Path) -> None:
    print_header("Function", "Failing", "locate (s)", "CPU seconds", "Functions", *TECHNIQUES)
    for function, class_name, fix_pattern in BUGS:
        project = prepare_project("cli", work_directory / class_name)
        case = shutil.copytree(
            ensure_full_case("cli", project), work_directory / class_name / "case"
        )
        revert_fix(project, class_name, fix_pattern)
        locate_timing = run_timed([FAULTLENS, "locate", project, "--out", case])
        failing_count = sum(row["outcome"] == "fail" for row in read_csv_rows(case / "tests.csv"))
        ranks = (get_function_rank(case, technique, function) for technique in TECHNIQUES)
        function_count = len(read_csv_rows(case / "features.csv"))
        print_row(
            function,
            failing_count,
            locate_timing.seconds,
            locate_timing.cpu_seconds,
            function_count,
            *ranks,
        )


def run_gzoltar(project: Path) -> tuple[Timing, dict[tuple[str, str], float]]:
    """Builds the project and runs GZoltar's three steps.

    Returns their timing and the Ochiai score of each (class, line).
    """
    for artifact in ["cli:%s:jar:jar-with-dependencies", "agent:%s:jar:runtime"]:
        artifact_option = f"-Dartifact=com.gzoltar:com.gzoltar.{artifact % GZOLTAR_VERSION}"
        run_timed(
            [*MAVEN, f"{MAVEN_DEPENDENCY_PLUGIN}:copy", artifact_option, "-DoutputDirectory=gz"],
            project,
        )
    run_timed(
        [
            *MAVEN,
            f"{MAVEN_DEPENDENCY_PLUGIN}:copy-dependencies",
            "-DoutputDirectory=lib",
        ],
        project,
    )
    agent_jar, cli_jar = sorted((project / "gz").iterdir())
    main_arguments = (
        f"-cp 'target/classes:target/test-classes:lib/*:{cli_jar}' com.gzoltar.cli.Main"
    )
    script = f"""{" ".join(MAVEN)} test-compile
        java {main_arguments} listTestMethods target/test-classes --outputFile tests --includes '*Test#*:*.Test*#*'
        sed -i -e /Security/d -e /ResourceLoading/d tests
        java -javaagent:{agent_jar}=destfile=gz.ser,buildlocation=target/classes {main_arguments} \
            runTestMethods --testMethods tests --collectCoverage
        java {main_arguments} faultLocalizationReport --buildLocation target/classes --dataFile gz.ser \
            --granularity line --outputDirectory . --family sfl --formula ochiai --formatter txt"""
    timing = run_timed(["sh", "-ec", script], project)
    ranking = (project / "sfl/txt/ochiai.ranking.csv").read_text()
    lines = re.findall(r"^[\w.]+\$(\w+).*:(\d+);(.+)$", ranking, re.MULTILINE)
    return timing, {(name, line): float(score) for name, line, score in lines}


def benchmark_gzoltar(work_directory: Path, *names: str) -> None:
    print_header("Subject", "Faultlens, s", "GZoltar, s", "Ratio", "Common lines", "Same score")
    # GZoltar runs no test of JUnit 5, which the other subjects use.
    for name in names or ["cli", "joda"]:
        compare_with_gzoltar(name, work_directory / name)


def compare_with_gzoltar(name: str, work_directory: Path) -> None:
    project = prepare_project(name, work_directory)
    # Some of joda-time's tests fail without an edit, on locale data that the JDK has since changed.
    if name == "cli":
        revert_fix(project, *BUGS[0][1:])
    peer_timing, peer_scores = run_gzoltar(shutil.copytree(project, work_directory / "peer"))
    # GZoltar crashes in tests that set a security manager, so neither tool runs them.
    options = [
        "--no-flex",
        "--skip-tests=*{Security,ResourceLoading}*",
        "--out",
        str(work_directory / "case"),
    ]
    faultlens_timing = run_timed([FAULTLENS, "locate", project, *options])
    rank_options = ["--technique", "ochiai", "--level", "line", "--format", "csv"]
    (work_directory / "ranking.csv").write_text(
        run_timed([FAULTLENS, "rank", work_directory / "case", *rank_options]).output
    )
    ranked_rows = read_csv_rows(work_directory / "ranking.csv")
    scores = {(Path(row["file"]).stem, row["line"]): float(row["score"]) for row in ranked_rows}
    common_lines = scores.keys() & peer_scores.keys()
    differing_lines = sorted(
        line for line in common_lines if abs(scores[line] - peer_scores[line]) > 1e-4
    )
    ratio = peer_timing.seconds / faultlens_timing.seconds
    equal_count = len(common_lines) - len(differing_lines)
    print_row(
        name, faultlens_timing.seconds, peer_timing.seconds, ratio, len(common_lines), equal_count
    )
    for line in differing_lines[:10]:
        print("differs:", *line, scores[line], "against", peer_scores[line])


if __name__ == "__main__":
    benchmarks: dict[str, Callable[..., None]] = {
        "pit": benchmark_pit,
        "whole": benchmark_full_matrix,
        "refresh": benchmark_refresh,
        "plain": benchmark_plain,
        "bugs": benchmark_bugs,
        "gzoltar": benchmark_gzoltar,
    }
    with tempfile.TemporaryDirectory() as directory:
        benchmarks[sys.argv[1]](Path(directory), *sys.argv[2:])
