"""Saved models: one NPZ file of arrays with a versioned JSON header, never pickle."""

import io
import json
import operator
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fairweigh.errors import InputError
from fairweigh.files import FilePath, read_bytes, write_whole

MAX_UNPACKED_BYTES = 1_000_000_000

Model = TypeVar("Model")
Arrays = Mapping[str, np.ndarray]


def save_archive(
    path: FilePath, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays, inputs: Iterable[FilePath] = ()
) -> Path:
    """Write a model of this kind and format version."""
    text = json.dumps({**header, "kind": kind, "format": version}, allow_nan=False)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return write_whole(path, buffer.getvalue(), inputs)


def load_archive(path: FilePath, kind: str, version: int, restore: Callable[[dict[str, Any], Arrays], Model]) -> Model:
    """Read a model of this kind, in this format version or an earlier one.

    `restore(header, arrays)` builds the model, and raises ValueError where the two do not fit together.
    """
    header, arrays = read_archive(path)
    if header["kind"] != kind:
        raise InputError(f"{path} holds a saved {header['kind']} model, not a {kind} model.")
    if header["format"] > version:
        raise InputError(f"{path} was saved by a later fairweigh (format {header['format']}). Upgrade to open it.")
    try:
        return restore(header, arrays)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Save the model again.") from None


def read_archive(path: FilePath) -> tuple[dict[str, Any], Arrays]:
    """The header, which names the model's `kind` and `format`, and the arrays."""
    content = io.BytesIO(read_bytes(path, most=MAX_UNPACKED_BYTES))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES / 1e9:.0f} GB")
        content.seek(0)
        with np.load(content, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
        header = json.loads(arrays.pop("header").tobytes())
        return {**header, "kind": str(header["kind"]), "format": operator.index(header["format"])}, arrays
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a saved fairweigh model ({error}).") from None
