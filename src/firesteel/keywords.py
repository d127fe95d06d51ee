"""`pyspark.keyword_only`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

T = TypeVar("T")


def keyword_only(method: Callable[..., T]) -> Callable[..., T]:
    """For a user's `__init__` or `setParams`, which then finds the arguments that were given in `_input_kwargs`."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> T:
        if args:
            raise TypeError(f"Method {method.__name__} forces keyword arguments.")
        self._input_kwargs = kwargs
        return method(self, **kwargs)

    return wrapper
