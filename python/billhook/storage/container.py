"""The envelope of a model file: a version, a list of parts and a checksum."""

import os
import stat
import struct
import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise

StrPath = str | os.PathLike[str]

VERSION = 1
_MAGIC = b"BILLHOOK"
_PREFIX = struct.Struct("<8sIIQ")  # magic, version, number of parts, length of the file
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")


def damaged(problem: object) -> ValueError:
    """`problem` may quote the file, so it is cut short."""
    detail = f"{problem!s:.300}".rstrip(".")
    return ValueError(f"The model is damaged: {detail}. Restore it from a copy, or fit it again.")


def pack(parts: Sequence[bytes]) -> list[bytes]:
    """The pieces of a file, in order."""
    body = [b"".join(_LENGTH.pack(len(part)) for part in parts), *parts]
    length = _PREFIX.size + sum(map(len, body)) + _CHECKSUM.size
    pieces = [_PREFIX.pack(_MAGIC, VERSION, len(parts), length), *body]
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return [*pieces, _CHECKSUM.pack(checksum)]


def unpack(data: bytes) -> list[memoryview]:
    """The parts of a file."""
    n_parts = _check_prefix(data, len(data))
    body = memoryview(data)[: -_CHECKSUM.size]
    if _CHECKSUM.pack(zlib.crc32(body)) != data[-_CHECKSUM.size :]:
        raise damaged("its checksum does not match")
    start = _PREFIX.size + n_parts * _LENGTH.size
    if n_parts == 0 or start > len(body):
        raise damaged("its number of parts is wrong")
    lengths = (length for (length,) in _LENGTH.iter_unpack(body[_PREFIX.size : start]))
    bounds = list(accumulate(lengths, initial=start))
    if bounds[-1] != len(body):
        raise damaged("its parts do not add up to its length")
    return [body[first:end] for first, end in pairwise(bounds)]


def _check_prefix(head: bytes, length: int) -> int:
    """Gives the number of parts."""
    if not _MAGIC.startswith(head[: len(_MAGIC)]):
        raise ValueError(
            "This is not a billhook model file, or its start is damaged. "
            "billhook.load opens what `save` wrote; a pickle is opened with pickle."
        )
    if len(head) < _PREFIX.size:
        raise damaged(f"it is truncated to {length} bytes")
    _, version, n_parts, expected = _PREFIX.unpack_from(head)
    if version > VERSION:
        raise ValueError(
            f"The model has format version {version}, which is newer than this release of "
            f"billhook reads ({VERSION}). Upgrade billhook; if it is up to date, the file is "
            "damaged."
        )
    if version == 0:
        raise damaged("its version is 0")
    if length < expected:
        raise damaged(f"it is truncated to {length} of {expected} bytes")
    if length > expected:
        raise damaged(f"it has {length} bytes in place of {expected}")
    return int(n_parts)


def read_file(path: StrPath) -> bytes:
    """Looks at the start first, so that a large file of another kind is not read."""
    with open(os.fspath(path), "rb", buffering=0) as file:
        _check_prefix(file.read(_PREFIX.size), os.fstat(file.fileno()).st_size)
        file.seek(0)
        return file.readall()


def write_file(path: StrPath, pieces: Sequence[bytes]) -> None:
    """Writes beside `path`, then renames, so that it holds the whole old file or the whole new."""
    target = os.path.realpath(path)
    mode = _existing_mode(target)
    draft = os.path.join(os.path.dirname(target), f".billhook-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            error.filename = os.fspath(path)
        raise
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def _existing_mode(target: str) -> int | None:
    """The permissions to keep. A rename would replace even what the user may not write to."""
    if not os.path.exists(target):
        return None
    mode = os.stat(target).st_mode
    if not stat.S_ISREG(mode):
        kind = IsADirectoryError if stat.S_ISDIR(mode) else OSError
        raise kind(f"Cannot save to {target!r}, which is not a regular file. Give a file's path.")
    if not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot save to {target!r}, which is read-only.")
    return stat.S_IMODE(mode)
