"""Pickling for a cluster's workers, and of their results. Nothing here is ever stored."""

import io
import pickle
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from audiolect.core.errors import import_extra
from audiolect.core.store import is_stored
from audiolect.runtime import parallel


class Packer:
    """Pickles for a worker. Paths become absolute, and the parts of models and the residents are noted."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.residents: list[parallel.Resident[Any]] = []
        self.witness: Path | None = None
        """One file that exists here, to find out whether a worker shares the storage."""

    def pack(self, value: Any) -> bytes:
        packer, file = self, io.BytesIO()

        class Pickler(import_extra("cloudpickle", "cluster").Pickler):  # type: ignore[misc]
            def persistent_id(self, each: Any) -> int | None:
                if type(each) is not parallel.Resident:
                    return None
                packer.residents.append(each)
                return len(packer.residents) - 1

            def reducer_override(self, each: Any) -> Any:
                if isinstance(each, Path):
                    packer.witness = packer.witness or (each.absolute() if each.is_file() else None)
                    return Path, (str(each.absolute()),)
                if is_stored(each):
                    packer.parts.append(each)
                return super().reducer_override(each)

        pickler = Pickler(file, pickle.HIGHEST_PROTOCOL)
        pickler.dump(value)
        pickler.dump(list(self.parts))  # The pickler remembers them, so these are references.
        return file.getvalue()


class Unpickler(pickle.Unpickler):
    def __init__(self, packed: bytes, known: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self._known = known

    def persistent_load(self, place: int) -> Any:
        return self._known[place]


class Parcel:
    """A value that stays on the workers. It moves between them as bytes, and each opens it once."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    @cached_property
    def contents(self) -> tuple[Any, list[Any]]:
        """The value, and the parts of models in it."""
        reader = Unpickler(self._packed, ())
        return reader.load(), reader.load()

    def __sizeof__(self) -> int:
        return len(self._packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._packed,)


def pack_result(result: Any, parts: Sequence[Any]) -> bytes:
    """It refers to the `parts` of the model by number, so the model is not sent back."""
    places, file = {id(part): place for place, part in enumerate(parts)}, io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, each: Any) -> int | None:
            return places.get(id(each))

    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(result)
    return file.getvalue()
