"""Functions that make the nodes of a model, with the signatures of OpenVINO's opset 13.

Where a node is expected, an output of one will do, and so will an array or a number, which becomes
a constant. The library translates each layer as it would one from an IR file.
"""

# ruff: noqa: F403
from fovea.ops import _arranging, _elementwise, _networks
from fovea.ops._arranging import *
from fovea.ops._elementwise import *
from fovea.ops._layers import constant, parameter, result
from fovea.ops._networks import *

__all__ = ["constant", "parameter", "result"]
__all__ += _arranging.__all__
__all__ += _elementwise.__all__
__all__ += _networks.__all__
