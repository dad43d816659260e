"""The version that every pickle carries, so that a later release can still read it."""

from typing import Any

from fovea._errors import UnsupportedError

_VERSION = 1


def versioned(state: dict[str, Any]) -> dict[str, Any]:
    return {"version": _VERSION, **state}


def unversioned(state: dict[str, Any], owner: object) -> dict[str, Any]:
    rest = dict(state)
    version = rest.pop("version", None)
    if version != _VERSION:
        raise UnsupportedError(
            f"this pickled {type(owner).__name__} is of version {version}, "
            f"and this release of Fovea reads {_VERSION}"
        )
    return rest
