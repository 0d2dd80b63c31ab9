"""What a cluster's tasks need of pickling beyond Dask's own, through pickle's hooks. Nothing here is ever stored.

Workers have another working folder, so paths are made absolute. Resident data and the parts of the model travel
once, and are then referred to by number: without that, every round of training would send them with every task.
"""

import io
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from audiolect.core.errors import import_extra
from audiolect.core.store import is_stored
from audiolect.runtime import parallel
from audiolect.runtime.locks import cached_property


class TaskPickler(import_extra("cloudpickle", "cluster").Pickler):  # type: ignore[misc]
    """Pickles one value for a worker, as `pickled`, and notes what it held."""

    def __init__(self, value: Any) -> None:
        super().__init__(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self.parts: list[Any] = []
        self.residents: list[parallel.Resident[Any]] = []
        self.existing_file: Path | None = None
        """One that the value names, to find out whether a worker shares the storage."""
        self.dump(value)
        self.dump(list(self.parts))  # The pickler remembers them, so these are references.
        self.pickled = file.getvalue()

    def persistent_id(self, each: Any) -> int | None:
        if type(each) is not parallel.Resident:
            return None
        self.residents.append(each)
        return len(self.residents) - 1

    def reducer_override(self, each: Any) -> Any:
        if isinstance(each, Path):
            self.existing_file = self.existing_file or (each.absolute() if each.is_file() else None)
            return Path, (str(each.absolute()),)
        if is_stored(each):
            self.parts.append(each)
        return super().reducer_override(each)


class ResultPickler(pickle.Pickler):
    """Pickles a worker's result, as `pickled`, with the `parts` of the model by number."""

    def __init__(self, result: Any, parts: Sequence[Any]) -> None:
        super().__init__(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self._places = {id(part): place for place, part in enumerate(parts)}
        self.dump(result)
        self.pickled = file.getvalue()

    def persistent_id(self, each: Any) -> int | None:
        return self._places.get(id(each))


class ReferenceUnpickler(pickle.Unpickler):
    """Takes each numbered object from `known`."""

    def __init__(self, pickled: bytes, known: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._known = known

    def persistent_load(self, place: int) -> Any:
        return self._known[place]


class WorkerValue:
    """A value that stays on the workers. It moves between them as bytes, and each unpickles it once."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    @cached_property
    def contents(self) -> tuple[Any, list[Any]]:
        """The value, and the parts of models in it."""
        reader = ReferenceUnpickler(self._pickled, ())
        return reader.load(), reader.load()

    def __sizeof__(self) -> int:
        return len(self._pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return WorkerValue, (self._pickled,)
