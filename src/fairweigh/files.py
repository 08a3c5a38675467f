"""Files written whole or not at all, and the TOML that users write."""

import os
import secrets
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairweigh.errors import InputError

FilePath = str | os.PathLike[str]

MAX_TOML_BYTES = 5_000_000
MAX_TOML_DEPTH = 20


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
    """Refuse, before any long work, a path that cannot be written or that is one of the inputs."""
    target = Path(path)
    try:
        if target.is_dir():
            raise InputError(f"{target} is a folder. Name a file to write.", option="out")
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise InputError(f"{target} is an input, and is never written over. Choose another name.", option="out")
        probe = _draft(target)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise _unwritable(target, error) from None
    return target


def write_whole(path: FilePath, content: bytes, inputs: Iterable[FilePath] = ()) -> Path:
    """Write beside the target and rename, so that a failure leaves the target as it was."""
    target = check_output(path, inputs)
    draft = _draft(target)
    try:
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise _unwritable(target, error) from None
    finally:
        draft.unlink(missing_ok=True)
    return target


def make_folder(path: FilePath) -> Path:
    """The folder, made if it is not there."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(Path(path), error) from None
    return Path(path)


def read_bytes(path: FilePath, *, most: int) -> bytes:
    """A file's content, refused past `most` bytes."""
    try:
        if Path(path).stat().st_size > most:
            raise InputError(f"{path} is larger than the limit of {most / 1e6:,.0f} MB.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def decode(content: bytes, name: FilePath) -> str:
    """Text saved as UTF-8, UTF-16 or Windows-1252."""
    import charset_normalizer

    # The threshold is lifted because a table of codes can look like noise to the library.
    matches = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if not matches:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8.")
    return str(min(matches, key=lambda match: match.encoding != "utf_8"))  # Valid UTF-8 is not an accident.


def read_toml(path: FilePath) -> dict[str, Any]:
    """A TOML file's content, with faults named by line."""
    too_deep = InputError(f"{path} nests deeper than the limit of {MAX_TOML_DEPTH} levels.")
    try:
        content = tomllib.loads(decode(read_bytes(path, most=MAX_TOML_BYTES), path))
    except RecursionError:
        raise too_deep from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    level: list[Any] = [content]
    for _ in range(MAX_TOML_DEPTH):
        holders = [node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)]
        level = [child for holder in holders for child in holder]
    if level:
        raise too_deep
    return content


def _draft(target: Path) -> Path:
    return target.with_name(f".{secrets.token_hex(6)}.part")


def _unwritable(target: Path, error: OSError) -> InputError:
    return InputError(f"{target} cannot be written: {error.strerror}. Choose another place.", option="out")
