"""Loads the library before anything else does, to say what to do if that fails."""

try:
    import fovea._native  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"{error}. Fovea's sources cannot be imported as they are: run `pip install .` in the "
        "checkout, or `make python` and put build/python on PYTHONPATH"
    ) from error
except ImportError as error:
    raise ImportError(
        f"Fovea cannot load: {error}. It uses the system's libjpeg-turbo, libpng, zlib, libexif, "
        "jansson, expat and libyaml. Install what is missing, or build Fovea on this machine"
    ) from error
