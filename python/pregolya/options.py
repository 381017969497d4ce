"""The keyword options, which are those of the command line with underscores for dashes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from pregolya.errors import InputError

Path = str | os.PathLike[str]
Column = str | int | Sequence[str | int]


class Running(TypedDict, total=False):
    """Where a graph is kept and run on. A method takes these too, and then loads the graph anew if they differ."""

    threads: int
    memory: str | int
    workers: int
    ray: str
    listen: str
    secret_file: Path
    join_timeout: str | float
    checkpoint: Path
    checkpoint_every: int
    mttf: str | float
    log_limit: str | int


class Cutting(TypedDict, total=False):
    """How a graph is cut into partitions."""

    partitions: int
    policy: str
    imbalance: float
    hub_degree: int
    assignment: Path


class GraphOptions(Running, Cutting, total=False):
    """How the input is read, and all of the above."""

    bipartite: bool
    format: str
    separator: str
    header: bool
    no_header: bool
    encoding: str
    drop_bad_rows: bool
    unlisted: Literal["refuse", "add", "drop"]
    vertices_id: Column
    vertices_format: str
    vertices_separator: str
    vertices_header: bool
    vertices_no_header: bool
    vertices_encoding: str


class Output(Running, total=False):
    """What becomes of a result."""

    top: int
    output: Path
    output_format: str
    report: Path
    status: bool | int | str


class RunOptions(Output, Cutting, total=False):
    """What every algorithm takes."""

    weight: str | int
    keep: str | Sequence[str]


# The options whose lists are one value with commas. Any other list repeats its option.
JOINED = {"src", "dst", "vertices_id"}
PATHS = {"secret_file", "checkpoint", "assignment", "output", "report"}


def whole_path(path: Path) -> str:
    """Workers and later loads must find a file wherever this process goes meanwhile."""
    name = os.path.expanduser(os.fsdecode(path))
    return name if "://" in name or name == "-" else os.path.join(os.getcwd(), name)


def fixed(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, with their paths made whole."""
    return {name: whole_path(value) if name in PATHS else value for name, value in options.items() if value is not None}


def words(options: Mapping[str, Any]) -> list[str]:
    """The options as the command line has them. Each value stays within one word."""
    spelled = []
    for name, value in fixed(options).items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            raise InputError(f"`{name}` takes no dictionary, whose values would be ignored; pass a list")
        if value is True:
            spelled.append(option)
        elif value is False and name.endswith("header") and "no_" not in name:
            spelled.append(option.replace("header", "no-header"))
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
            values = [",".join(map(str, value))] if name in JOINED else list(value)
            if not values and name != "keep":
                raise InputError(f"`{name}` is empty; give it a value, or leave it out")
            spelled += [f"{option}={each}" for each in values]
        elif value is not False:
            spelled.append(f"{option}={value}")
    return spelled


def check(function: str, options: Mapping[str, Any], known: Iterable[str]) -> None:
    for name in options.keys() - set(known):
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
