"""Test names that stay the same when a test's id does not, as with a UUID among its parameters.

Such a test is named by its index in collection order: `module::test[#0]`, or `module::#0` if the
function's own name varies.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
TIMESTAMP_OR_ID = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|\d{8,}")
CLOCK_OR_ID_CALL = re.compile(r"\b(?:today|now|utcnow|time|time_ns|monotonic|strftime|id)\(")


def make_unique(ids: Iterable[str]) -> list[str]:
    counts: Counter[str] = Counter()
    names = []
    for test_id in ids:
        counts[test_id] += 1
        names.append(test_id if counts[test_id] == 1 else f"{test_id} #{counts[test_id]}")
    return names


def get_parent(name: str) -> str:
    return name.partition("::")[0] + "::"


def get_function(name: str) -> str:
    """Returns `name` without its parameters or index."""
    return get_parent(name) + re.split(r"\[| ?#", name.partition("::")[2])[0]


def group_names(names: Iterable[str], known_functions: set[str]) -> dict[str, list[str]]:
    """Groups by function, or by class or module if the function is not in `known_functions`."""
    groups = defaultdict(list)
    for name in names:
        function = get_function(name)
        groups[function if function in known_functions else get_parent(name)].append(name)
    return groups


def has_volatile_value(name: str, read_source: Callable[[str], str]) -> bool:
    """Detects addresses and times, which two collections in quick succession may have in common."""
    parameters = name.partition("[")[2]
    addresses, numbers = ADDRESS.findall(parameters), TIMESTAMP_OR_ID.findall(parameters)
    source = read_source(name) if addresses or numbers else ""
    values = addresses + (numbers if CLOCK_OR_ID_CALL.search(source) else [])
    return any(value not in source for value in values)


def choose_stable_names(ids: list[str], other_ids: list[str], volatile_ids: set[str]) -> list[str]:
    """Names each of `ids`, given the `other_ids` of a second collection."""
    other_parents = set(map(get_parent, other_ids))
    stable_ids = set(other_ids) | {name for name in ids if get_parent(name) not in other_parents}
    names = {}
    for group, members in group_names(ids, set(map(get_function, stable_ids))).items():
        if not stable_ids.issuperset(members) or volatile_ids.intersection(members):
            for index, member in enumerate(members):
                names[member] = f"{group}#{index}" if group.endswith("::") else f"{group}[#{index}]"
    return [names.get(test_id, test_id) for test_id in ids]


def match_names(ids: list[str], listed_names: list[str]) -> list[str]:
    """Gives each of `ids` its name in `listed_names`: the equal one, else the one at its index."""
    common_names = set(ids) & set(listed_names)
    functions = set(map(get_function, listed_names))
    unmatched_ids, unmatched_names = (
        group_names((name for name in names if name not in common_names), functions)
        for names in (ids, listed_names)
    )
    matches: dict[str, str] = {}
    for group, names in unmatched_names.items():
        members = unmatched_ids.get(group, [])
        if len(members) == len(names) or names[0].endswith(("[#0]", "::#0")):
            matches.update(zip(members, names))
    return [matches.get(test_id, test_id) for test_id in ids]
