"""The driver's one set of ranks, kept from before the first context until the program ends."""

import atexit
import os
import sys

from firesteel.errors import LaunchError
from firesteel.transport.launcher import ENGINE, Job, Launch, requested_ranks
from firesteel.transport.library import HOW_TO_GET_MPI, find_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firesteel.transport.crew import Crew

_job: Job | None = None
_spare: "Launch | Crew | None" = None
_crews: "list[Crew]" = []
_given_ranks = 0  # How many the user's own launcher started.
_announced = False


def adopt(size: int) -> None:
    """This process is the driver of ranks that a supervisor has connected it to."""
    global _given_ranks
    from firesteel._ext.process import die_with_parent
    from firesteel.transport.crew import given_crew

    die_with_parent()
    _given_ranks = size
    _crews.append(crew := given_crew(size))
    keep(crew)


def current() -> Job:
    global _job
    if _job is None:
        _job = Job(launches_ranks=not _given_ranks)
        atexit.register(_end)
    return _job


def _launch(fallback: int | None, handler: str) -> Launch | None:
    """None where the work is to be done in this process."""
    global _announced
    size = current().size(fallback)
    if size and (library := find_library()):
        return Launch(current(), library, size, handler)
    if size and not _announced:
        _announced = True
        print(f"firesteel: found no MPI library, so running on one core; for more, {HOW_TO_GET_MPI}", file=sys.stderr)
    return None


def prestart(fallback: int | None = None) -> None:
    """Start ranks that a context will probably want."""
    global _spare
    if not _given_ranks:
        _spare = _launch(fallback, ENGINE)
    elif (asked := requested_ranks()) not in (None, _given_ranks):
        raise LaunchError(f"-n asks for {asked} ranks, but the launcher started {_given_ranks}; leave it out")


def hire(fallback: int | None, handler: str) -> "Crew":
    from firesteel.transport.crew import LaunchedCrew, SoloCrew

    spare = _take_spare()
    if _given_ranks:
        if spare is None:
            raise LaunchError("the launcher's ranks are in use by another context, or belong to a parent process")
        return spare
    if spare and spare.size == current().size(fallback) and spare.alive():
        return spare
    if spare:
        dismiss(spare)
    if (launch := _launch(fallback, handler)) is None:
        return SoloCrew()
    _crews.append(crew := LaunchedCrew(launch))
    return crew


def keep(crew: "Crew") -> None:
    """Hold idle ranks for the next context."""
    global _spare
    if _spare is None and crew in _crews:
        _spare = crew
    else:
        dismiss(crew)


def dismiss(crew: "Crew") -> None:
    if crew in _crews:
        _crews.remove(crew)
        crew.dismiss()


def dismiss_spare() -> None:
    """End the ranks that no cluster is using."""
    if spare := _take_spare():
        dismiss(spare)


def _take_spare() -> "Crew | None":
    global _spare
    spare, _spare = _spare, None
    if isinstance(spare, Launch):
        from firesteel.transport.crew import LaunchedCrew

        _crews.append(spare := LaunchedCrew(spare))
    return spare


def _end() -> None:
    if _job is None:
        return
    dismiss_spare()
    while _crews:
        dismiss(_crews[-1])
    for janitor in _job.janitors:
        janitor.release()
    for janitor in _job.janitors:
        janitor.finish()


def _disown() -> None:
    """A forked child must not keep the ranks or the janitor waiting after the driver has gone."""
    global _job, _spare
    for janitor in _job.janitors if _job else ():
        janitor.release()
    if isinstance(_spare, Launch):
        _spare.listener.close()
    for crew in _crews:
        crew.disown()
    _job, _spare, _crews[:] = None, None, []


os.register_at_fork(after_in_child=_disown)
