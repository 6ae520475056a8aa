"""The array types that cross the store's boundary."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = tuple[Array, Array]
StoredVector = tuple[Array, Array, tuple[int, int, int]]  # token ids, counts and layout
