"""The files that the user gave the page. A request names one by its id, never by a path."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from fairweigh.data.reading import SUFFIXES
from fairweigh.errors import InputError

FileKind = Literal["table", "toml", "model"]
KINDS: dict[str, FileKind] = {**dict.fromkeys(SUFFIXES, "table"), ".toml": "toml", ".npz": "model"}
MAX_UPLOAD_MB = 1000
MAX_NAME_BYTES = 240


@dataclass(frozen=True)
class Upload:
    """`path` ends in the user's own name for the file, which reports and commands repeat."""

    id: str
    path: Path
    size: int
    simulated: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def kind(self) -> FileKind:
        return KINDS[self.path.suffix.lower()]

    def described(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "kind": self.kind, "size": self.size, "simulated": self.simulated}


class Uploads:
    """Each file has a folder of its own within the private one, so that two may share a name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, Upload] = {}

    def all(self) -> list[Upload]:
        """Oldest first."""
        return list(self._files.values())

    def get(self, id: str, option: str = "data") -> Upload:
        if (upload := self._files.get(id)) is None:
            raise InputError("That file is not on this page. Add it, or choose another.", option=option)
        return upload

    def receive(self, name: str, content: IO[bytes]) -> Upload:
        """Keep what the browser sent."""

        def write(path: Path) -> None:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)

        return self.add(name, write)

    def add(self, name: str, write: Callable[[Path], object], *, simulated: bool = False) -> Upload:
        """Keep the file that `write` makes at the path that it is given."""
        _check_name(name)
        id = secrets.token_hex(8)
        path = self._folder / id / name
        try:
            path.parent.mkdir()
            write(path)
            self._files[id] = Upload(id, path, path.stat().st_size, simulated)
        except OSError as error:
            raise InputError(f"{name} cannot be kept in the temporary folder: {error.strerror}.") from None
        finally:
            if id not in self._files:
                shutil.rmtree(path.parent, ignore_errors=True)
        return self._files[id]

    def remove(self, id: str) -> None:
        if upload := self._files.pop(id, None):
            shutil.rmtree(upload.path.parent, ignore_errors=True)

    def without_folders(self, message: str) -> str:
        """A message that calls each file by its name alone."""
        return re.sub(re.escape(f"{self._folder}{os.sep}") + r"\w+[/\\]", "", message)


def lay_out(files: Mapping[str, Upload], folder: Path) -> None:
    """Put the files of one run side by side under these names, as they would lie in the user's own folder."""
    for name, upload in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(upload.path, folder / name)
        except OSError:  # Not every file system has links.
            shutil.copyfile(upload.path, folder / name)


def _check_name(name: str) -> None:
    if re.search(r"[/\\\x00-\x1f]", name) or Path(name).name != name or len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"A file's name must be under {MAX_NAME_BYTES} characters, with no slash. Rename the file.", option="data"
        )
    if Path(name).suffix.lower() not in KINDS:
        raise InputError(
            f"{name} is not a kind of file that fairweigh reads. Save it as one of {', '.join(SUFFIXES)}.",
            option="data",
        )
