"""The array types that cross the store's boundary."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = tuple[Array, Array]
