"""A graph engine after Google's Pregel.

>>> import pregolya
>>> graph = pregolya.Graph({"src": ["ash", "oak"], "dst": ["elm", "elm"]})
>>> graph.components().to_dict()
{'ash': 'ash', 'elm': 'ash', 'oak': 'ash'}
"""

import sys
from typing import TYPE_CHECKING, Any

from pregolya import _native
from pregolya.errors import Error, InputError
from pregolya.graph import Graph
from pregolya.result import Result

if TYPE_CHECKING:
    from pregolya.programs import VERTEX, Batch, BatchProgram, Edge, Master, Max, Min, Sum, Vertex, VertexProgram

__version__ = _native.VERSION
__all__ = [
    "VERTEX", "Batch", "BatchProgram", "Edge", "Error", "Graph", "InputError", "Master", "Max", "Min", "Result", "Sum",
    "Vertex", "VertexProgram",
]  # fmt: skip

_native.declare(sys.executable, _native.__file__)


def __getattr__(name: str) -> Any:
    # Programs need NumPy, whose import would double the time that the command and its workers take to start.
    if name not in __all__:
        raise AttributeError(f"module 'pregolya' has no attribute {name!r}")
    from pregolya import programs

    return getattr(programs, name)
