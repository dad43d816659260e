"""The library's devices under OpenVINO's names."""

import itertools

from fovea._calls import c_string, text
from fovea._errors import NotFoundError, check
from fovea._native import lib


def _listed(start: int, stop: int | None = None) -> list[tuple[str, str, bool]]:
    """Each one's name and description, and whether it is a GPU. Past the first two, asking loads
    the drivers."""
    found = map(lib.fv_device_at, itertools.islice(itertools.count(), start, stop))
    infos = itertools.takewhile(bool, found)
    return [(text(info.name), text(info.description), info.is_gpu) for info in infos]


def _gpus() -> list[str]:
    return [name for name, _, is_gpu in _listed(2) if is_gpu]


def available() -> list[str]:
    count = len(_gpus())
    gpus = ["GPU"] if count == 1 else [f"GPU.{index}" for index in range(count)]
    return ["CPU", *gpus, "REFERENCE"]


def canonical(name: str | None) -> str:
    """One spelling for each. The library's own names, such as "opencl:1", are taken too."""
    if not isinstance(name, str | None):
        raise TypeError(f"expected the name of a device, found {name!r}")
    chosen = (name or "AUTO").upper().removesuffix(".0")
    return "CPU" if chosen == "AUTO" else chosen


def native_name(device: str) -> str:
    """It raises if there is no such device."""
    kind, _, number = device.partition(".")
    if kind != "GPU" or not number.isdecimal():
        check(lib.fv_device_check(c_string(device.lower())))
        return device.lower()
    if int(number) >= len(_gpus()):
        raise NotFoundError(f"there is no device {device}; there are {', '.join(available())}")
    return _gpus()[int(number)]


def description(device: str) -> str:
    name = native_name(device)
    if name == "gpu":  # which falls back on any device that a driver offers
        return min(_listed(2), key=lambda info: not info[2])[1]
    listed = _listed(0, 2 if name in ("cpu", "reference") else None)
    return next(words for known, words, _ in listed if name in (known, known.partition(":")[0]))
