"""The array type of annotations. Docstrings give shapes and dtypes."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
