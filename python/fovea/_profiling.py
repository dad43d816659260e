"""What a request tells of each step of its plan."""

import dataclasses
import datetime
import enum
from typing import ClassVar

from fovea._calls import Pointer, text
from fovea._native import lib


@dataclasses.dataclass(frozen=True)
class ProfilingInfo:
    """A step of the plan, which may be several fused nodes, and its mean time in a run."""

    class Status(enum.Enum):
        NOT_RUN = 0
        OPTIMIZED_OUT = 1
        EXECUTED = 2

    NOT_RUN: ClassVar[Status] = Status.NOT_RUN
    OPTIMIZED_OUT: ClassVar[Status] = Status.OPTIMIZED_OUT
    EXECUTED: ClassVar[Status] = Status.EXECUTED

    status: Status
    real_time: datetime.timedelta
    cpu_time: datetime.timedelta
    node_name: str
    node_type: str
    exec_type: str


def _profile(layer: Pointer) -> ProfilingInfo:
    status = ProfilingInfo.EXECUTED if layer.runs else ProfilingInfo.NOT_RUN
    mean = datetime.timedelta(seconds=layer.seconds / max(layer.runs, 1))
    words = text(layer.name), text(layer.operation), text(layer.kernel)
    return ProfilingInfo(status, mean, mean, *words)


def profile(request: Pointer) -> list[ProfilingInfo]:
    count = lib.fv_request_layer_count(request)
    return [_profile(lib.fv_request_layer(request, index)) for index in range(count)]
