"""Patterns of paths: which one a file matches, and a few that stand for many files.

`*` stands for any part of one name and `**` for any folders. A folder's path stands for everything in it.
"""

import fnmatch
import glob
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from flawboard_eval.io.names import PHOTO_SUFFIXES, under
from flawboard_eval.refusals import Refused, brief

ANY_FOLDERS = "**"
ALIKE = 8  # From so many folders that differ in one name, a `*` stands for them. It takes in later ones too.
ESCAPED = re.compile(r"\[([*?[])\]")  # As `glob.escape` spells a sign that is part of a name.
LAST_WORD = re.compile(r"[_. -][^\W\d_]+\.\w+$")  # `_mask.png`

type Steps = tuple[str, ...]


@dataclass(frozen=True)
class Rule[Value]:
    pattern: str
    folders: Steps
    name: str
    value: Value

    def covers(self, folders: Steps) -> bool:
        wanted = self.folders
        if ANY_FOLDERS in wanted:
            at = wanted.index(ANY_FOLDERS)
            wanted = wanted[:at] + ("*",) * (len(folders) - len(wanted) + 1) + wanted[at + 1 :]
        return len(wanted) == len(folders) and all(map(_matches, folders, wanted, strict=True))


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    return re.compile(fnmatch.translate(pattern), re.IGNORECASE).match


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or (glob.has_magic(pattern) and bool(_matcher(pattern)(name)))


def steps_of(pattern: str) -> Steps:
    steps = tuple(step for step in pattern.replace("\\", "/").split("/") if step not in ("", "."))
    if steps.count(ANY_FOLDERS) > 1:
        raise Refused(f"The pattern “{brief(pattern)}” has `**` twice. Write it with one.")
    return steps or (ANY_FOLDERS,)


class Matcher[Value]:
    """Gives a path the value of its best pattern: its own path, or else the one that says most about its name.

    A value for which `yields` is true loses to any other, unless it is given for the file's own path.
    """

    def __init__(
        self, patterns: Iterable[tuple[str, Value]], yields: Callable[[Value], bool] = lambda value: False
    ) -> None:
        self.used: set[str] = set()
        self._yields = yields
        self._exact: dict[str, Rule[Value]] = {}
        self._in_folder: dict[Steps, list[Rule[Value]]] = defaultdict(list)
        self._below_folder: dict[Steps, list[Rule[Value]]] = defaultdict(list)
        self._ranked: dict[str, list[Rule[Value]]] = {}
        for pattern, value in patterns:
            self._add(pattern, value)

    def _add(self, pattern: str, value: Value) -> None:
        steps = steps_of(pattern)
        if steps[-1] == ANY_FOLDERS:
            steps += ("*",)
        rule = Rule(pattern, steps[:-1], steps[-1], value)
        plain = next((at for at, step in enumerate(steps) if glob.has_magic(ESCAPED.sub("", step))), len(steps))
        steps = tuple(ESCAPED.sub(r"\1", step) for step in steps)
        if plain == len(steps):
            self._exact["/".join(steps)] = rule
            self._below_folder[steps].append(Rule(pattern, (*rule.folders, rule.name, ANY_FOLDERS), "*", value))
        elif plain == len(steps) - 1:
            self._in_folder[steps[:-1]].append(rule)
        else:
            self._below_folder[steps[:plain]].append(rule)

    def __call__(self, path: str) -> Value | None:
        folder, _, name = path.rpartition("/")
        fitting = (rule for rule in self._rules_for(folder) if _matches(name, rule.name))
        rule = self._exact.get(path) or next(fitting, None)
        if rule is None:
            return None
        self.used.add(rule.pattern)
        return rule.value

    def _rules_for(self, folder: str) -> list[Rule[Value]]:
        if folder not in self._ranked:
            steps = tuple(folder.split("/")) if folder else ()
            above = (rule for depth in range(len(steps) + 1) for rule in self._below_folder.get(steps[:depth], ()))
            rules = [*self._in_folder.get(steps, ()), *(rule for rule in above if rule.covers(steps))]
            self._ranked[folder] = sorted(rules, key=self._rank)
        return self._ranked[folder]

    def _rank(self, rule: Rule[Value]) -> tuple[bool, int, int]:
        return self._yields(rule.value), -len(rule.name), -len("".join(rule.folders).replace("*", ""))


def cover[Value](
    values: Mapping[str, Value], yields: Callable[[Value], bool] = lambda value: False
) -> dict[Value, list[str]]:
    """A few patterns for each value, from which a `Matcher` gives every path its value again."""
    folders: dict[Steps, dict[str, Value]] = defaultdict(dict)
    for path, value in values.items():
        *steps, name = path.split("/")
        folders[tuple(steps)][name] = value
    patterns: dict[Value, list[str]] = defaultdict(list)
    holders: dict[tuple[str, Value], set[Steps]] = defaultdict(set)
    for folder, names in folders.items():
        wildcards, exceptions = _name_patterns(names, yields)
        for name_pattern, value in wildcards.items():
            holders[name_pattern, value].add(folder)
        for name in exceptions:
            patterns[names[name]].append(glob.escape("/".join((*folder, name))))
    tree = _FolderTree(folders)
    for (name_pattern, value), held in holders.items():
        patterns[value] += ["/".join((*steps, name_pattern)) for steps in tree.generalise(held, name_pattern)]
    return {value: sorted(listed) for value, listed in patterns.items()}


def _name_patterns[Value](
    names: Mapping[str, Value], yields: Callable[[Value], bool]
) -> tuple[dict[str, Value], list[str]]:
    """The wildcards for one folder, and the names that they do not serve."""
    by_suffix: dict[str, dict[Value, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, value in names.items():
        by_suffix[name.rpartition(".")[2].lower() if "." in name else ""][value].append(name)
    wildcards: dict[str, Value] = {}
    exceptions: list[str] = []
    for suffix, groups in by_suffix.items():
        usual = max(groups, key=lambda value: (yields(value), len(groups[value])))
        # A lone text file goes by its name, so that the pattern does not take in others that are added later.
        is_lone = len(groups[usual]) == 1 and f".{suffix}" not in PHOTO_SUFFIXES
        for value, members in groups.items():
            if value == usual and suffix.isalnum():
                wildcards[glob.escape(members[0]) if is_lone else f"*.{suffix}"] = value
            elif not yields(value) and (ending := _own_ending(members, names)):
                wildcards[f"*{ending}"] = value
            else:
                exceptions += members
    return wildcards, exceptions


def _own_ending(members: list[str], names: Iterable[str]) -> str | None:
    """A last word that these names have, and no other."""
    found = LAST_WORD.search(members[0])
    if not found or len(members) < 2:
        return None
    ending = found[0].lower()
    return ending if {name for name in names if name.lower().endswith(ending)} == set(members) else None


class _FolderTree:
    def __init__(self, folders: Mapping[Steps, Collection[str]]) -> None:
        self._folders = folders
        self._by_stars: dict[frozenset[int], dict[Steps, list[Steps]]] = {}

    def generalise(self, held: set[Steps], name_pattern: str) -> set[Steps]:
        """Put `*` for a folder's name wherever that takes in no other file."""
        patterns = {tuple(map(glob.escape, folder)) for folder in held}
        for depth in reversed(range(max(map(len, held)))):
            alike: dict[Steps, list[Steps]] = defaultdict(list)
            for steps in patterns:
                alike[_starred(steps, {depth})].append(steps)
            for general, members in alike.items():
                if len(members) >= ALIKE and not self._takes_more(general, held, name_pattern):
                    patterns.difference_update(members)
                    patterns.add(general)
        return patterns

    def _takes_more(self, general: Steps, held: set[Steps], name_pattern: str) -> bool:
        stars = frozenset(at for at, step in enumerate(general) if step == "*")
        if stars not in self._by_stars:
            self._by_stars[stars] = defaultdict(list)
            for folder in self._folders:
                self._by_stars[stars][_starred(tuple(map(glob.escape, folder)), stars)].append(folder)
        others = (folder for folder in self._by_stars[stars][general] if folder not in held)
        return any(_matches(name, name_pattern) for folder in others for name in self._folders[folder])


def _starred(steps: Steps, stars: Collection[int]) -> Steps:
    return tuple("*" if at in stars else step for at, step in enumerate(steps))


def cover_by_folder[Value](values: Mapping[str, Value | None]) -> dict[Value, list[str]]:
    """For each value, the highest folders in which every path has it. None is matched by nothing."""
    held: dict[str, set[Value | None]] = defaultdict(set)
    for folder, value in {(path.rpartition("/")[0], value) for path, value in values.items()}:
        for above in _folders_down_to(folder):
            held[above].add(value)
    patterns: dict[Value, set[str]] = defaultdict(set)
    for path, value in values.items():
        if value is not None:
            pure = (above for above in _folders_down_to(path.rpartition("/")[0]) if len(held[above]) == 1)
            highest = next(pure, None)
            patterns[value].add(glob.escape(path) if highest is None else under(glob.escape(highest), ANY_FOLDERS))
    return {value: sorted(listed) for value, listed in patterns.items()}


def _folders_down_to(folder: str) -> list[str]:
    steps = folder.split("/") if folder else []
    return ["/".join(steps[:depth]) for depth in range(len(steps) + 1)]


def exactly[Value](values: Mapping[str, Value], among: Iterable[str]) -> dict[Value, list[str]]:
    """For each value, patterns that match its paths and none of the others `among` which they lie."""
    names: dict[str, list[str]] = defaultdict(list)
    for path in among if values else ():
        folder, _, name = path.rpartition("/")
        names[folder].append(name)
    groups: dict[tuple[Value, str, str], list[str]] = defaultdict(list)
    for path, value in values.items():
        folder, _, name = path.rpartition("/")
        groups[value, folder, name.rpartition(".")[2].lower()].append(name)
    patterns: dict[Value, list[str]] = defaultdict(list)
    for (value, folder, suffix), members in groups.items():
        has_all = sum(name.lower().endswith(f".{suffix}") for name in names[folder]) == len(members)
        ending = f".{suffix}" if has_all else _own_ending(members, names[folder])
        listed = (
            [under(glob.escape(folder), f"*{ending}")]
            if ending
            else [glob.escape(under(folder, name)) for name in members]
        )
        patterns[value] += listed
    return patterns
