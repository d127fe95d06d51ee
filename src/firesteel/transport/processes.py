"""Child processes, by posix_spawn: fork is unsafe under some InfiniBand stacks, and subprocess is slow to import."""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_SIGKILL, _SIGTERM = 9, 15
_SIGPIPE, _SIGXFSZ = 13, 25  # Python ignores these, and children would inherit that.


def which(program: str) -> str | None:
    paths = (os.path.join(directory, program) for directory in os.get_exec_path())
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def python_command(module: str, *arguments: str) -> list[str]:
    """Call `module.main(*arguments)` in a new interpreter that finds modules where this one does."""
    path = [*map(str, sys.path), os.path.abspath(os.path.join(__file__, "../../.."))]
    code = f"import sys; sys.path[:] = {path!r}; from {module} import main; main(*sys.argv[1:])"
    return [sys.executable, "-c", code, *arguments]


class Child:
    def __init__(
        self,
        command: "Sequence[str]",
        descriptors: "Mapping[int, int]",
        environment: "Mapping[str, str]" = os.environ,
        detached: bool = True,
    ) -> None:
        """The child has only `descriptors` (its number to ours), and /dev/null for standard streams not among them.

        A `detached` child does not get the terminal's signals.
        """
        actions: list[tuple] = [(os.POSIX_SPAWN_DUP2, ours, its) for its, ours in descriptors.items()]
        actions += [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3) if n not in descriptors]
        held = map(int, os.listdir("/proc/self/fd"))
        actions += [(os.POSIX_SPAWN_CLOSE, n) for n in held if n > 2 and n not in descriptors]
        self.pid = os.posix_spawnp(
            command[0],
            list(command),
            environment,
            file_actions=actions,
            setsid=detached,
            setsigdef=(_SIGPIPE, _SIGXFSZ),
        )
        self.status: int | None = None

    def wait(self, seconds: float) -> int | None:
        """The exit status, as a shell gives it, or None if the child is still running after `seconds`."""
        start = time.monotonic()
        while self.status is None:
            try:
                pid, status = os.waitpid(self.pid, os.WNOHANG)
            except ChildProcessError:  # The user's program reaps every child.
                pid, status = self.pid, 0
            if pid:
                code = os.waitstatus_to_exitcode(status)
                self.status = code if code >= 0 else 128 - code
            elif (waited := time.monotonic() - start) >= seconds:
                break
            else:
                time.sleep(min(0.0005 + waited / 50, 0.05))
        return self.status

    def kill(self) -> None:
        if self.wait(0) is None:
            os.kill(self.pid, _SIGKILL)
            self.wait(3)

    def stop(self, patience: float) -> None:
        """Give the child `patience` seconds to end, then ask it to, then make it."""
        if self.wait(patience) is None:
            os.kill(self.pid, _SIGTERM)
            self.wait(3)
            self.kill()
