"""Domain codes as a table, NumPy arrays, a Kaldi archive or a Lhotse manifest."""

import gzip
import json
import os
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName, replacing
from audiolect.domains.codes import DomainCodes, rounded
from audiolect.io import Corpus
from audiolect.io.manifests.lhotse import annotatable_entries
from audiolect.io.tables.sheets import cell_text
from audiolect.io.tables.writing import TABLE_ENDINGS, encode, output_ending, write_table

KALDI_ENDINGS = (".ark", ".scp")
LHOTSE_ENDING = ".jsonl.gz"
CODE_ENDINGS = (*TABLE_ENDINGS, ".npy", ".npz", *KALDI_ENDINGS, LHOTSE_ENDING)


class CodeFiles:
    """Where the codes of a corpus go. Making this checks that the format can hold them."""

    def __init__(self, output: PathName, corpus: Corpus, ids: Sequence[str], *, one_hot: bool) -> None:
        is_manifest = os.fspath(output).lower().endswith(LHOTSE_ENDING)
        self._ending = LHOTSE_ENDING if is_manifest else output_ending(output, CODE_ENDINGS)
        self._one_hot, self._count = one_hot, len(ids)
        self.paths: list[PathName] = [output]
        require(
            not one_hot or self._ending in (".npy", *KALDI_ENDINGS),
            "--one-hot goes with .ark, .scp and .npy; the other formats hold both the code and the posteriors",
        )
        if self._ending in KALDI_ENDINGS:
            self.paths = [
                output if ending == self._ending else Path(output).with_suffix(ending)
                for ending in KALDI_ENDINGS
            ]
            if spaced := next((key for key in ids if len(key.split()) > 1), None):
                raise AudiolectError(f"a Kaldi key has no white space, but one id is {spaced!r}")
        if is_manifest:
            self._entries = annotatable_entries(corpus.files)
            require(
                {cell_text(entry["id"]) for entry in self._entries} == set(ids),
                f"{LHOTSE_ENDING} is a copy of the input with custom fields, so the input must be "
                "Lhotse cuts or supervisions. For a table, write .jsonl",
            )
        if is_manifest or self._ending in KALDI_ENDINGS:
            [(key, count)] = Counter(ids).most_common(1)
            if count > 1:
                raise AudiolectError(
                    f"{count} segments have the id {key!r}; give each its own in an id column"
                )

    def write(self, codes: DomainCodes, places: Sequence[int]) -> None:
        """`places` are those of the segments in the corpus, some of which may have been unreadable."""
        vectors = codes.one_hot if self._one_hot else codes.posteriors
        if self._ending in TABLE_ENDINGS:
            write_table(*codes.table(), self.paths[0])
        elif self._ending in KALDI_ENDINGS:
            _write_kaldi(codes.ids, vectors, *self.paths)
        elif self._ending == LHOTSE_ENDING:
            _write_lhotse(codes, self._entries, self.paths[0])
        elif self._ending == ".npz":
            _write_arrays(codes, self.paths[0])
        else:
            # A bare matrix has no keys, so its rows must stay those of the input.
            matrix = np.full((self._count, vectors.shape[1]), np.nan, np.float32)
            matrix[places] = vectors
            with replacing(self.paths[0]) as file:
                np.save(file, matrix)


def _write_kaldi(ids: Sequence[str], vectors: Floats, ark_path: PathName, scp_path: PathName) -> None:
    """Binary float vectors in the byte order of their keys, which Kaldi's `s,cs` readers rely on."""
    keys, location = [encode(key) for key in ids], bytes(Path(ark_path).absolute())
    header = b"\0BFV " + struct.pack("<bi", 4, vectors.shape[1])
    with replacing(scp_path) as scp, replacing(ark_path) as ark:
        offset = 0
        for place in sorted(range(len(keys)), key=keys.__getitem__):
            offset += ark.write(keys[place] + b" ")
            scp.write(b"%s %s:%d\n" % (keys[place], location, offset))
            offset += ark.write(header + vectors[place].astype("<f4").tobytes())


def _write_lhotse(codes: DomainCodes, entries: list[dict[str, Any]], path: PathName) -> None:
    """The entries that have a code, so that a data loader meets none without it."""
    places, leading = {key: place for place, key in enumerate(codes.ids)}, codes.codes.tolist()
    with replacing(path) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
        for entry in entries:
            if (place := places.get(cell_text(entry["id"]))) is not None:
                fields = {
                    "domain_code": leading[place],
                    "domain_posteriors": rounded(codes.posteriors[place]),
                }
                custom = (entry.get("custom") or {}) | fields
                packed.write(json.dumps(entry | {"custom": custom}).encode() + b"\n")


def _write_arrays(codes: DomainCodes, path: PathName) -> None:
    starts, ends = codes.spans.T
    with replacing(path) as file:
        np.savez(
            file,
            ids=codes.ids,
            paths=[each.name for each in codes.recordings],
            starts=starts,
            ends=ends,
            codes=codes.codes,
            posteriors=codes.posteriors,
            names=codes.names,
        )
