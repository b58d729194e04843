"""Download URLs with fsspec. Every call downloads again, so a local copy is never stale."""

import hashlib
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

lazy import aiohttp
lazy import fsspec
lazy from botocore.exceptions import NoCredentialsError

from taulens.core.errors import InputError
from taulens.core.filesystem import write_atomically
from taulens.core.urls import strip_url_credentials
from taulens.readers.decompression import MAX_BYTES
from taulens.readers.remote_selection import select_usable_files
from taulens.readers.secrets import Redactor

_BLOCK_BYTES = 2**22
_TIMEOUT_SECONDS = 60
"""Applies to the connection and to each read over HTTP, not to the total duration."""
_S3_PREFIXES = ("s3://", "s3a://")
_S3_THREAD_COUNT = 10
"""The size of botocore's connection pool. Other file systems may not be thread-safe."""


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(re.match(r"[\w+:]{2,}://", location))


def is_http_url(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def redact_url(url: str) -> str:
    """Remove the login and the query, which can contain credentials."""
    return strip_url_credentials(url.replace(" ", "\0")).partition("?")[0].replace("\0", " ")


def download_file(url: str, target: Path, validate: Callable[[Path], None]) -> None:
    """Download one file to `target` atomically, unless `validate` raises for its content."""
    with _translate_errors(url):
        _copy_file(*_open_filesystem(url), target, validate)


def download_url(url: str, directory: Path) -> Path:
    """Download a file, a directory or a glob pattern into a subdirectory of `directory`.

    Returns:
        The local file if `url` names one file, otherwise the local directory.
    """
    url_directory = directory / f"url-{hashlib.sha256(ascii(url).encode()).hexdigest()[:16]}"
    with _translate_errors(url):
        if url.startswith(_S3_PREFIXES):
            return _download_from_s3(url, url_directory)
        return _download_files(*_open_filesystem(url), url, url_directory)


def _download_from_s3(url: str, url_directory: Path) -> Path:
    """Download anonymously, and with the configured credentials only if that fails.

    In this order, absent or expired credentials do not block a public bucket.
    """
    # A cached instance would return the listing of an earlier call.
    open_bucket = partial(fsspec.url_to_fs, url, skip_instance_cache=True)
    download = partial(
        _download_files, url=url, url_directory=url_directory, thread_count=_S3_THREAD_COUNT
    )
    try:
        return download(*open_bucket(anon=True))
    except OSError as anonymous_error:  # Servers refuse anonymous requests with 400, 403 or 404.
        try:
            return download(*open_bucket())
        except NoCredentialsError:
            if isinstance(anonymous_error, PermissionError):
                raise PermissionError(
                    "anonymous access is denied, and no AWS credentials are configured"
                ) from None
            raise anonymous_error from None


def _download_files(
    filesystem: fsspec.AbstractFileSystem,
    root: str,
    url: str,
    url_directory: Path,
    thread_count: int = 1,
) -> Path:
    names = _list_remote_files(filesystem, root, url)
    is_single_file = names == [root]
    targets = {
        url_directory / _get_relative_path(name, root, is_single_file=is_single_file): name
        for name in names
    }
    if not is_single_file:
        targets = {target: targets[target] for target in select_usable_files(targets)}
    for stale_path in set(url_directory.rglob("[!.]*")) - targets.keys():
        if stale_path.is_file():
            stale_path.unlink()
    if not targets:
        detail = " that is JSON, a table or an archive" if names else ""
        raise InputError(f"{redact_url(url)}: no file{detail} matches the URL.")
    url_directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    executor = ThreadPoolExecutor(thread_count)
    try:
        # In the calling thread, Ctrl-C interrupts a large download at once.
        map_files = executor.map if thread_count > 1 and len(targets) > 1 else map
        list(map_files(partial(_copy_file, filesystem), targets.values(), targets))
    finally:
        executor.shutdown(cancel_futures=True)
    return next(iter(targets)) if is_single_file else url_directory


def _open_filesystem(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return the file system of `url`, and the path of `url` in it."""
    if not is_http_url(url):
        filesystem, root = fsspec.url_to_fs(url)
        return filesystem, root
    timeout = aiohttp.ClientTimeout(connect=_TIMEOUT_SECONDS, sock_read=_TIMEOUT_SECONDS)
    # Without trust_env, aiohttp ignores the proxy environment variables.
    return fsspec.filesystem("http", client_kwargs={"timeout": timeout, "trust_env": True}), url


def _list_remote_files(filesystem: fsspec.AbstractFileSystem, root: str, url: str) -> list[str]:
    is_http = is_http_url(url)
    if "*" in url.partition("?")[0]:
        return [name for name in filesystem.glob(root) if is_http or filesystem.isfile(name)]
    # isfile comes first because isdir needs permission to list, which a public file may lack.
    if url.endswith("/") or (
        not is_http and not filesystem.isfile(root) and filesystem.isdir(root)
    ):
        return list(filesystem.find(root))
    return [root]


def _get_relative_path(name: str, root: str, *, is_single_file: bool) -> Path:
    """Return the path of the remote file `name` below the directory that `root` searches."""
    base = PurePosixPath(redact_url(root))
    if is_single_file:
        base = base.parent
    elif "*" in root:
        # The suffix makes "runs/" and "runs/a" both have the parent "runs".
        base = PurePosixPath(redact_url(root).partition("*")[0] + "x").parent
    parts = PurePosixPath(redact_url(name)).relative_to(base).parts
    return Path(*(part for part in parts if part != ".."))


def _copy_file(
    filesystem: fsspec.AbstractFileSystem,
    name: str,
    target: Path,
    validate: Callable[[Path], None] | None = None,
) -> None:
    # block_size=0 streams the response. Any size skips fsspec's preliminary requests, which
    # report every failure, even a timeout, as FileNotFoundError.
    options = {"block_size": 0, "size": MAX_BYTES} if is_http_url(name) else {}
    target.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(target) as temporary_path:
        with filesystem.open(name, "rb", **options) as source, temporary_path.open("wb") as output:
            while block := source.read(_BLOCK_BYTES):
                output.write(block)
                if output.tell() > MAX_BYTES:
                    raise InputError(
                        f"{redact_url(name)}: the file exceeds the limit of "
                        f"{MAX_BYTES // 2**30} GiB."
                    )
        if validate:
            validate(temporary_path)


@contextmanager
def _translate_errors(url: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each protocol's library raises different exception types.
        cause = _describe_failure(error, url)
        raise InputError(f"{redact_url(url)}: cannot be fetched ({cause}).") from None


def _describe_failure(error: Exception, url: str) -> str:
    """Describe `error` without the credentials of `url`, which libraries quote in any form."""
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, TimeoutError):
        return "timeout"
    if status := getattr(error, "status", None):
        return f"HTTP status {status}"
    message = Redactor().redact_url(str(error)) if redact_url(url) == url else ""
    return message or type(error).__name__
