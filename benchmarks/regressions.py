"""The study of real regressions.

    benchmarks/run regressions build       makes public/examples/real-regressions
    benchmarks/run regressions accuracy    ranks it, by language and by kind of fault
    benchmarks/run regressions sampling    evaluates each mode of `mutate --sampling`, after `build`

`combined` always ranks a project with a model that was trained without it.
"""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from cases import read_csv_rows
from combined import predict_probabilities, print_calibration
from common import FAULTLENS, REPOSITORY_ROOT, print_header, print_row, run_timed
from study.checkouts import ensure_checkout, prepare_environment, run_checked
from study.measure import STUDY_DIRECTORY, add_project_to_study, read_labels
from study.projects import load_projects

BUNDLED_STUDY = REPOSITORY_ROOT / "public/examples/real-regressions"
SIMFL_MODELS = [
    f"{model}-{suffix}"
    for model in ("em", "pm-mul", "pm-add", "lr", "mlp")
    for suffix in ("f", "fp")
]
FORMULAS = [
    f"{prefix}{formula}" for formula in ("ochiai", "tarantula", "dstar") for prefix in ("", "flex-")
]
SAMPLE_RATE = 0.1


def build_study(_: Path) -> None:
    prepare_environment()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add_project_to_study, load_projects()))
    shutil.rmtree(BUNDLED_STUDY, ignore_errors=True)
    run_timed(
        [FAULTLENS, "export", STUDY_DIRECTORY, "--no-source", "--gzip", "--out", BUNDLED_STUDY]
    )


def run_csv_command(*arguments: str | Path) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(run_timed([FAULTLENS, *arguments, "--format=csv"]).output))


def evaluate_ranks(study: Path, techniques: list[str], *options: str | Path) -> pd.DataFrame:
    """Each fault's rank by each technique. A fault that is not ranked gets the last rank."""
    fault_ranks = run_csv_command(
        "evaluate", study, "--per-fault", "--technique", ",".join(techniques), *options
    )
    return fault_ranks.assign(rank=fault_ranks["rank"].fillna(fault_ranks.candidates))


def train_held_out_models(scratch_directory: Path) -> dict[str, Path]:
    """For each project, the path of a model trained on all the other projects."""
    directories = sorted(BUNDLED_STUDY.iterdir())
    for directory in directories:
        other_directories = [other for other in directories if other != directory]
        run_timed(
            [
                FAULTLENS,
                "learn",
                *other_directories,
                "--out",
                scratch_directory / f"{directory.name}.toml",
            ]
        )
    return {
        directory.name: scratch_directory / f"{directory.name}.toml" for directory in directories
    }


def group_faults(fault_ranks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    projects_by_name, labels = {project.name: project for project in load_projects()}, read_labels()
    language = fault_ranks.project.map(lambda name: projects_by_name[name].language)
    is_seen = fault_ranks.project.map(lambda name: projects_by_name[name].shaped_the_design)
    is_fix = fault_ranks.apply(lambda row: labels[row.project, row.fault] == "fix", axis=1)
    return {
        "All": fault_ranks,
        **{name: fault_ranks[language == name] for name in sorted(set(language))},
        "Seen": fault_ranks[is_seen],
        "Unseen": fault_ranks[~is_seen],
        "Fixes": fault_ranks[is_fix],
        "Features": fault_ranks[~is_fix],
    }


def print_groups(
    title: str, fault_ranks: pd.DataFrame, summarise: Callable[[pd.Series], object]
) -> None:
    groups = group_faults(fault_ranks).values()
    print_header(title, *group_faults(fault_ranks))
    print_row("Faults", *(sum(group.technique == "combined") for group in groups))
    for technique in fault_ranks.technique.unique():
        print_row(
            technique, *(summarise(group["rank"][group.technique == technique]) for group in groups)
        )
    print()


def print_accuracy(scratch_directory: Path) -> None:
    candidates_option = "--common-candidates"
    function_ranks = evaluate_ranks(
        BUNDLED_STUDY, ["combined", "soft", *SIMFL_MODELS, "fluccs", *FORMULAS], candidates_option
    )
    print_groups(
        "First / in top five",
        function_ranks,
        lambda ranks: f"{sum(ranks <= 1)} / {sum(ranks <= 5)}",
    )
    line_ranks = evaluate_ranks(
        BUNDLED_STUDY, ["combined", *FORMULAS], candidates_option, "--level=line"
    )
    print_groups("Lines examined", line_ranks, lambda ranks: int(sum(ranks)))

    for level in "function", "line":
        print(f"By {level}")
        predictions = []
        for project, model in train_held_out_models(scratch_directory).items():
            for case in (BUNDLED_STUDY / project).glob("[!@]*"):
                predictions += predict_probabilities(case, model, level)
        print_calibration(predictions)


def print_sampling(scratch_directory: Path) -> None:
    """Requires a local run of `build`, whose journals let `mutate` reuse every cell."""
    models, results_by_project = train_held_out_models(scratch_directory), {}
    for project in (project for project in load_projects() if "sample" not in project.settings):
        study = scratch_directory / "study" / project.name
        model_options = ("--model", models[project.name])
        shutil.copytree(STUDY_DIRECTORY / project.name, study)
        sampled_results = run_csv_command(
            "sample", study, "--technique=combined", f"--rates={SAMPLE_RATE}", *model_options
        )
        top_one_counts = sampled_results.groupby("sampling")["acc@1"].first()
        ranks_without_kills = evaluate_ranks(
            study, ["combined"], "--without=kills", *model_options
        )["rank"]
        matrix = next(study.glob("@matrices/*"))
        mutant_count = len(read_csv_rows(matrix / "kill-matrix.csv"))
        options = f"--sample {SAMPLE_RATE} --sampling specific --jobs 1 --out '{matrix}'"
        run_checked(f"'{FAULTLENS}' mutate {options}", ensure_checkout(project))
        results_by_project[project.name] = {
            "Faults": len(ranks_without_kills),
            "Mutants": mutant_count,
            "Sampled": len(read_csv_rows(matrix / "kill-matrix.csv")),
            "First, with all": top_one_counts["full"],
            "None": sum(ranks_without_kills == 1),
            "Uniform": top_one_counts["uniform"],
            "Specific": sum(evaluate_ranks(study, ["combined"], *model_options)["rank"] == 1),
        }
    results = pd.DataFrame(results_by_project).T
    results.loc["Total"] = results.sum()
    print_header("Project", *results.columns)
    for name, row in results.iterrows():
        print_row(name, *row)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        {"build": build_study, "accuracy": print_accuracy, "sampling": print_sampling}[sys.argv[1]](
            Path(directory)
        )
