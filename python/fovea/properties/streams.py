"""How many inferences are meant to run side by side."""

from fovea.properties._name import Name

__all__ = ["Num", "num"]


class Num(int):
    """A number of streams. AUTO is one for each thread."""

    AUTO = -1


num = Name("NUM_STREAMS")
