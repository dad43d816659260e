"""The limits on what a model can ask for, which hold for the whole process."""

from fovea._errors import check
from fovea._native import lib
from fovea._options import choose, counted

_LIMITS: dict[str, int] = {
    name.removeprefix("FV_LIMIT_").lower(): getattr(lib, name)
    for name in dir(lib)
    if name.startswith("FV_LIMIT_")
}
_LIFTED = 2**64 - 1


def get_limit(name: str) -> int | None:
    """The limit that a message calls FV_LIMIT_NAME, such as "tensor_bytes"; None if lifted."""
    value: int = lib.fv_limit_get(choose("a limit", name, _LIMITS))
    return None if value == _LIFTED else value


def set_limit(name: str, value: int | None) -> None:
    """Changes that limit, or lifts it with None."""
    number = _LIFTED if value is None else min(counted(name, value), _LIFTED)
    check(lib.fv_limit_set(choose("a limit", name, _LIMITS), number))
