"""Read an input at load time, and raise its error only where it is used."""

from collections.abc import Callable
from dataclasses import dataclass

from taulens.core.errors import InputError


@dataclass(frozen=True)
class Deferred[T]:
    """A parsed value, or the error that parsing raised."""

    outcome: T | InputError

    @classmethod
    def capture[**P](cls, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Deferred[T]:
        try:
            return cls(read(*args, **kwargs))
        except InputError as error:
            # A new instance has no traceback, which would keep the loader's frames alive.
            return cls(InputError(error))

    def get(self) -> T:
        if isinstance(self.outcome, InputError):
            raise InputError(self.outcome)
        return self.outcome
