"""Actions as an agent writes them: a name from the table, or numbers such as 0.5,-1."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from judge.evaluator import Invalid


class Actions:
    def __init__(self, space: Any, names: Sequence[str]) -> None:
        self._space = space
        self.names: list[str] = []
        """Empty for a space of numbers."""
        if type(space).__name__ == "Discrete":
            self.names = list(names) or [str(space.start + n) for n in range(space.n)]
            if len(self.names) != space.n:
                raise ValueError(f"world.actions has {len(names)} names, for the space {space}")
        elif space.shape is None or names:
            raise ValueError(f"{space} must be Discrete, or an array and without world.actions")

    def value_of(self, word: str) -> Any:
        """Raises Invalid, with the valid ones."""
        by_name = {name.casefold(): number for number, name in enumerate(self.names)}
        if word.casefold() in by_name:
            return int(self._space.start) + by_name[word.casefold()]
        with suppress(ValueError, OverflowError):
            numbers = np.array([float(each) for each in word.strip("[]").split(",")])
            if not self.names and np.isfinite(numbers).all():
                value = numbers.astype(self._space.dtype).reshape(self._space.shape)
                is_exact = value.dtype.kind == "f" or (value.ravel() == numbers).all()
                if is_exact and self._space.contains(value):
                    return value
        raise Invalid(f"There is no action {word!r:.60}. {self}")

    def word_of(self, value: Any) -> str:
        if self.names:
            return self.names[int(value - self._space.start)]
        return ",".join(map(repr, np.ravel(value).tolist()))

    def __str__(self) -> str:
        if self.names:
            return f"The actions are: {', '.join(self.names)}."
        return f"An action is numbers with commas between them, in {self._space}."
