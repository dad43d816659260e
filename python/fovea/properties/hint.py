"""What a model is compiled for."""

import enum

from fovea.properties._name import Name

__all__ = [
    "ExecutionMode",
    "PerformanceMode",
    "enable_cpu_pinning",
    "execution_mode",
    "inference_precision",
    "num_requests",
    "performance_mode",
]


class PerformanceMode(str, enum.Enum):
    """All threads for one inference, or an inference for each thread."""

    LATENCY = "LATENCY"
    THROUGHPUT = "THROUGHPUT"


class ExecutionMode(str, enum.Enum):
    PERFORMANCE = "PERFORMANCE"
    ACCURACY = "ACCURACY"


enable_cpu_pinning = Name("ENABLE_CPU_PINNING")
execution_mode = Name("EXECUTION_MODE_HINT")
inference_precision = Name("INFERENCE_PRECISION_HINT")
num_requests = Name("PERFORMANCE_HINT_NUM_REQUESTS")
performance_mode = Name("PERFORMANCE_HINT")
