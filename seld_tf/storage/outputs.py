"""Output folders that are whole or plainly unfinished, and never someone else's.

A folder being written holds `unfinished/job.json`, which says what is being made, so that the same
job carries on and any other is refused. The manifest is written last; `unfinished/` then goes.
"""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seld_tf import storage
from seld_tf.errors import SeldError
from seld_tf.storage import MANIFEST, UNFINISHED, Json, paths
from seld_tf.storage.paths import PathLike, Place

JOB = "job.json"
_LOCK = "lock"


class Output:
    """A folder that one job owns. `claim` makes it."""

    def __init__(
        self, folder: PathLike, kind: str, job: Json, upgrade: Callable[[Json], Json] | None = None
    ) -> None:
        self.folder = paths.place(folder)
        self.scratch = self.folder / UNFINISHED
        self.stamp = storage.stamp(kind, {"job": json.loads(json.dumps(job))})
        self._upgrade = upgrade or (lambda job: job)

    @property
    def finished(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    def finish(self, content: Json) -> None:
        storage.write_json(self.folder / MANIFEST, {**self.stamp, **content})

    def markers(self, ending: str) -> list[Place]:
        return [path for path in paths.children(self.scratch) if path.name.endswith(ending)]

    def holds_work(self, folder: Place) -> bool:
        """Whether there is any file there but those that make the claim."""
        return any(
            path.parent != self.scratch
            or not (path.name.endswith((JOB, _LOCK)) or path.name.startswith(storage.PARTIAL))
            for path in paths.files(folder)
        )

    def check_owner(self) -> None:
        kind = self.stamp["kind"]
        markers = [self.folder / MANIFEST] if self.finished else self.markers(JOB)
        for marker in markers:
            theirs = storage.check_stamp(storage.read_json(marker), kind, self.folder)
            job = self._upgrade(theirs.get("job", {}))
            if difference := storage.first_difference(self.stamp["job"], job):
                key, wanted, found = difference
                raise SeldError(
                    f"{self.folder}: expected {kind} with {key} = {wanted!s:.80}, found {kind} "
                    f"made with {found!s:.80}; choose another folder"
                )
        others = [path for path in paths.children(self.folder) if path != self.scratch]
        if not markers and (self.folder.is_file() or others or self.holds_work(self.folder)):
            raise SeldError(f"{self.folder}: expected a new or empty folder, found other files")


@contextmanager
def _locked(output: Output, name: str, wait: float = 0.2) -> Iterator[None]:
    """An object store has no locks, so for a URL this keeps out only this machine's processes."""
    from filelock import FileLock, Timeout

    path = output.scratch / name
    if not isinstance(path, Path):
        path = Path(tempfile.gettempdir()) / f"seld-tf-{storage.digest(str(path))}.{_LOCK}"
    try:
        lock = FileLock(path, timeout=wait).acquire()
    except Timeout:
        raise SeldError(f"{output.folder}: another seld-tf process is writing there") from None
    with lock:
        yield


@contextmanager
def claim(
    folder: PathLike,
    kind: str,
    job: Json,
    part: str = "",
    upgrade: Callable[[Json], Json] | None = None,
) -> Iterator[Output]:
    """Locks a folder that is new, empty, or holds this same job. A failure that made nothing
    leaves nothing.

    Args:
        part: Names a share of the job. Different parts may run at once, but not beside the whole.
        upgrade: Rewrites a stored job as this release would describe it.
    """
    output = Output(folder, kind, job, upgrade)
    output.check_owner()
    existed = output.folder.exists()
    output.scratch.mkdir(parents=True, exist_ok=True)
    with ExitStack() as after_unlocking, ExitStack() as locks:
        with ExitStack() as brief:
            # Parts hold the main lock only while they sign in, and may all start at once.
            (brief if part else locks).enter_context(_locked(output, _LOCK, 3 if part else 0.2))
            output.check_owner()
            parts = {path.name.removesuffix(JOB) for path in output.markers(JOB)} - {""}
            for name in [part] if part else parts:
                locks.enter_context(_locked(output, name + _LOCK))
            storage.write_json(output.scratch / (part + JOB), output.stamp)
        done = False
        try:
            yield output
            done = True
        finally:
            if not part:
                for spent in _spent(output, done, existed):
                    _remove(spent, output.scratch, after_unlocking)
            elif not done and paths.children(output.folder) == [output.scratch]:
                (output.scratch / (part + JOB)).unlink()  # so that a mended job is not refused


def _spent(output: Output, done: bool, existed: bool) -> list[Place]:
    """The folders that the job has no more use for."""
    if output.finished:
        return [output.scratch] if done or not output.holds_work(output.scratch) else []
    if output.holds_work(output.folder):
        return []
    return paths.children(output.folder) if existed else [output.folder]


def _remove(folder: Place, scratch: Place, after_unlocking: ExitStack) -> None:
    """While the lock is held, so that nothing of another process's can be there. Windows cannot
    delete an open file, so there the locks and their folders go afterwards."""
    if not isinstance(folder, Path):
        paths.remove_tree(folder)
        return
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        after_unlocking.callback(_remove_locks, folder, scratch)


def _remove_locks(folder: Path, scratch: Place) -> None:
    with suppress(OSError):  # another process has come, and they are its own now
        for lock in paths.children(scratch):
            if lock.name.endswith(_LOCK):
                lock.unlink()
        for empty in dict.fromkeys([Path(scratch), folder]):
            empty.rmdir()


@contextmanager
def read_claimed(
    folder: PathLike, kind: str, job: Json, upgrade: Callable[[Json], Json]
) -> Iterator[Output]:
    """For a worker that only reads what another one claims. It refuses what that one would."""
    output = Output(folder, kind, job, upgrade)
    output.check_owner()
    yield output
