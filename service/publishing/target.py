"""A folder or a bucket, in which a file is replaced in one step."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from posixpath import dirname
from typing import IO

import pyarrow as pa
from pyarrow import fs

from ...intake.atomic import sync
from ...intake.redact import redact
from ...schemas.config.publish import PublishConfig
from ...schemas.errors import Unavailable
from ...schemas.limits import MIB

DRAFT = ".draft"
"""Ends the name of a file that is being written. It also starts with a dot, so engines pass over it."""


class Target:
    def __init__(self, home: Path, to: str, config: PublishConfig) -> None:
        self.name = to
        self._is_folder = not to.startswith("s3://")
        with self._plain_errors():
            if self._is_folder:
                folder = home / Path(to).expanduser()
                if not folder.parent.is_dir():  # such as a share that is not mounted
                    raise OSError(f"the folder {folder.parent} does not exist")
                self._root, self._files = str(folder), fs.LocalFileSystem()
            else:
                self._root, self._files = to.removeprefix("s3://").rstrip("/"), _bucket(config)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the files in a folder, by their paths."""
        with self._plain_errors():
            found = self._files.get_file_info(fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True))
        return {f"{folder}/{one.base_name}": one.size for one in found if one.is_file}

    def read(self, path: str) -> bytes | None:
        with self._plain_errors():
            try:
                with self._files.open_input_stream(f"{self._root}/{path}") as stream:
                    return stream.read()
            except FileNotFoundError:
                return None

    def put(self, path: str, content: IO[bytes]) -> None:
        """By way of a draft on S3 too, since a stream that is closed by an error stores what it has so far."""
        folder, _, name = f"{self._root}/{path}".rpartition("/")
        draft = f"{folder}/.{name}{DRAFT}"
        with self._plain_errors():
            if self._is_folder:
                self._files.create_dir(folder)
            with self._files.open_output_stream(draft) as stream:
                shutil.copyfileobj(content, stream, MIB)
            self._flush(draft)
            self._files.move(draft, f"{folder}/{name}")
            self._flush(folder)

    def delete(self, path: str) -> None:
        with self._plain_errors():
            self._files.delete_file(f"{self._root}/{path}")
            self._flush(dirname(f"{self._root}/{path}"))

    def _flush(self, path: str) -> None:
        if self._is_folder:
            sync(Path(path))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, pa.ArrowException) as error:
            cause = redact(" ".join(str(error).split()))[:400].rstrip(".")
            raise Unavailable(f"Cannot publish to {self.name}: {cause}.") from None


def _bucket(config: PublishConfig) -> fs.FileSystem:
    """The AWS library finds the credentials, so they never pass through turfwatch."""
    scheme, _, server = (config.endpoint or "https://").partition("://")
    return fs.S3FileSystem(  # pyright: ignore[reportPrivateImportUsage]
        scheme=scheme,
        endpoint_override=server.rstrip("/") or None,
        region=config.region,
        connect_timeout=10,
        request_timeout=60,
        background_writes=False,
        allow_delayed_open=True,
    )
