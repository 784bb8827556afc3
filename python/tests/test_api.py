"""Holds the package's public names to their listing. Keywords and fields follow api/commands.txt."""

import inspect
from pathlib import Path

import qtool

LISTING = Path(__file__).parents[2] / "api" / "python.txt"


def existing():
    for name in qtool.__all__:
        thing = getattr(qtool, name)
        yield name
        if inspect.isclass(thing):
            yield from (f"{name}({base.__name__})" for base in thing.__bases__ if issubclass(thing, Exception))
            ours = [vars(base) for base in thing.__mro__ if base.__module__.startswith("qtool")]
            members = {
                key: value for space in ours for key, value in (space.get("__annotations__", {}) | space).items()
            }
            for member in filter(lambda member: not member.startswith("_"), members):
                yield f"{name}.{member}"
                yield from parameters(f"{name}.{member}", members[member])
        yield from parameters(name, thing)


def parameters(name, function):
    if inspect.isfunction(function):
        for position, p in enumerate(inspect.signature(function).parameters.values()):
            place = "keyword" if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) else position
            yield f"{name} parameter {place} {p.name}"


def test_package_keeps_its_promises():
    promised, found = set(LISTING.read_text().splitlines()), set(existing())
    assert not promised - found, "these were promised, so they must stay"
    assert not found - promised, f"add these to {LISTING}"
