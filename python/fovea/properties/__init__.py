"""The names of the properties, for those who would not write them as strings."""

from fovea.properties import device, hint, streams
from fovea.properties._name import Name

__all__ = [
    "cache_dir",
    "device",
    "enable_profiling",
    "execution_devices",
    "hint",
    "inference_num_threads",
    "model_name",
    "num_streams",
    "optimal_number_of_infer_requests",
    "streams",
    "supported_properties",
]

cache_dir = Name("CACHE_DIR")
enable_profiling = Name("PERF_COUNT")
execution_devices = Name("EXECUTION_DEVICES")
inference_num_threads = Name("INFERENCE_NUM_THREADS")
model_name = Name("NETWORK_NAME")
num_streams = streams.num
optimal_number_of_infer_requests = Name("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
supported_properties = Name("SUPPORTED_PROPERTIES")
