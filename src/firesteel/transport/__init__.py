"""Processes and messages: starts the ranks, carries the driver's calls to them, and connects them to each other.

The driver is outside MPI and talks to rank 0 over a unix socket. `cluster` is the driver's side, `comm` the ranks'.
"""

from firesteel.transport.time_limit import on_time_limit

__all__ = ["on_time_limit"]
