"""Slurm's notice that the time limit is near: seal what is finished, then requeue."""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_UNFINISHED = 75  # EX_TEMPFAIL
_hooks: "list[Callable[[], object]]" = []


def on_time_limit(callback: "Callable[[], object]") -> "Callable[[], None]":
    """Have `callback` called shortly before the time limit. Returns a function that withdraws it.

    It runs on a thread of its own while the program goes on, so its `Cluster.call` waits for the call in progress.
    When all callbacks have returned, or three quarters of the notice have passed, the job is requeued.
    """
    _hooks.append(callback)
    return lambda: _hooks.remove(callback)


def restart_count() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


def requeue_on_notice() -> None:
    """The notice is SIGUSR1, which `sbatch --signal=B:USR1@SECONDS` asks for."""
    import signal
    import threading

    deciding = threading.Lock()  # A program that has finished must not be run again.
    atexit.register(deciding.acquire)

    def seal() -> None:
        for hook in list(_hooks):
            hook()

    def wind_up() -> None:
        sealing = threading.Thread(target=seal, daemon=True)
        sealing.start()
        sealing.join(0.75 * float(os.environ.get("FIRESTEEL_NOTICE", 30)))
        with deciding:
            try:
                _requeue()
            finally:
                os._exit(_UNFINISHED)

    def on_notice(*_: object) -> None:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        threading.Thread(target=wind_up, daemon=True).start()

    signal.signal(signal.SIGUSR1, on_notice)


def _requeue() -> None:
    import subprocess

    sys.stdout.flush()
    if restart_count() >= int(os.environ.get("FIRESTEEL_MAX_REQUEUES", 20)):
        print(f"firesteel: unfinished after {restart_count()} requeues; --resume continues it", file=sys.stderr)
    else:
        print("firesteel: the time limit is near, so the job is being requeued", file=sys.stderr)
        subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]])
