import os
import resource
import time
from pathlib import Path

import numpy as np
import pytest
from launching import MPIS, library_named
from probe import run, start

from firesteel.errors import EngineError
from firesteel.transport import job

SHAPES = [("MPICH", 0), ("MPICH", 1), ("MPICH", 2), ("MPICH", 7), ("Open MPI", 3)]


def own_cluster(mpi, ranks, memory=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIRESTEEL_RANKS", str(ranks))
        if ranks:
            patch.setenv("MPI4PY_LIBMPI", library_named(mpi).path)
        job.dismiss_spare()
        cluster = start(memory=memory)
    yield cluster
    cluster.close()
    job.dismiss_spare()


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def cluster(request):
    yield from own_cluster(*request.param)


@pytest.fixture(params=MPIS)
def pair(request):
    yield from own_cluster(request.param, 2)


def test_each_rank_gets_its_own_argument(cluster):
    each = [np.arange(5000 * rank) for rank in range(cluster.size)]
    replies = run(cluster, lambda probe: (probe.comm.rank, probe.mine), each)
    assert [(rank, mine.tolist()) for rank, mine in replies] == [(n, mine.tolist()) for n, mine in enumerate(each)]
    assert run(cluster, lambda probe: probe.mine) == [None] * cluster.size
    with pytest.raises(ValueError, match="ranks"):
        run(cluster, print, [*each, None])


def test_ranks_share_no_memory_with_the_driver(cluster):
    array = np.zeros(100_000)
    run(cluster, lambda probe: probe.mine.fill(1), [array] * cluster.size)
    assert not array.any()


def test_broadcast_gather_and_allgather(cluster):
    def talk(probe):
        comm = probe.comm
        comm.barrier()
        comm.node_barrier()
        last = comm.broadcast((comm.rank, np.arange(9000)), root=comm.size - 1)
        everyone = comm.allgather(np.full(3000 * comm.rank, comm.rank))
        return last[0], int(last[1].sum()), comm.gather(comm.rank), [int(each.sum()) for each in everyone]

    ranks = list(range(cluster.size))
    sums = [3000 * rank**2 for rank in ranks]
    assert run(cluster, talk) == [(ranks[-1], sum(range(9000)), None if rank else ranks, sums) for rank in ranks]


@pytest.mark.parametrize("length", [0, 3, 2047, 2048, 300_000])
def test_alltoall_delivers_aligned_writable_arrays(cluster, length):
    def block(source, target):
        if (source + target) % 3 != 2:
            return f"{source}>{target}", np.arange(length) + source, np.full(5, target, np.int8), np.ones(length)

    def exchange(probe):
        rank, size = probe.comm.rank, probe.comm.size
        sent = [block(rank, target) for target in range(size)]
        received = probe.comm.alltoall(sent)
        np.testing.assert_equal(received, [block(source, rank) for source in range(size)])
        arrays = [array for each in received if each and each is not sent[rank] for array in each[1:] if len(array)]
        return received[rank] is sent[rank], all(a.ctypes.data % 64 == 0 and a.flags.writeable for a in arrays)

    assert run(cluster, exchange) == [(True, True)] * cluster.size


def test_claims_are_unique_and_restart_at_each_call(cluster):
    for _ in range(2):
        claims = run(cluster, lambda probe: [probe.comm.claim(n % 2) for n in range(1000)])
        assert sorted(n for each in claims for n in each) == sorted([*range(500 * cluster.size)] * 2)


def test_claim_and_cancel_do_not_wait_for_a_busy_rank(cluster):
    def race(probe):
        comm, done = probe.comm, probe.resources.node_scratch / "done"
        if comm.rank == comm.size - 1:
            comm.claim(0), comm.cancel(), done.touch()
        while not done.exists():
            time.sleep(0.005)
        return comm.cancelled(), comm.claim(0) > 0

    assert run(cluster, race) == [(True, True)] * cluster.size
    assert run(cluster, lambda probe: probe.comm.cancelled()) == [False] * cluster.size


@pytest.mark.parametrize("collective", ["barrier", "node_barrier", "cancelled"])
def test_a_failure_releases_the_other_ranks(cluster, collective):
    def fail(probe):
        if probe.comm.rank == probe.comm.size - 1:
            raise KeyError("lost")
        getattr(probe.comm, collective)()

    with pytest.raises(EngineError, match=rf"(?s)rank {cluster.size - 1} failed.*in fail.*KeyError: 'lost'"):
        run(cluster, fail)
    assert run(cluster, lambda probe: sum(probe.comm.allgather(1))) == [cluster.size] * cluster.size


def test_a_reply_that_cannot_be_pickled_is_an_error(cluster):
    with pytest.raises(EngineError, match="generator"):
        run(cluster, lambda probe: (n for n in ()))


def test_resources(cluster):
    resources = run(cluster, lambda probe: probe.resources)
    assert len({each.scratch for each in resources}) == cluster.size
    assert {(each.memory, each.scratch.parent) for each in resources} == {(cluster.memory, resources[0].node_scratch)}
    assert 0 < cluster.memory * cluster.size < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert resources[0].node_scratch.parent.stat().st_mode & 0o777 == 0o700


def test_mismatched_collectives_are_an_error_and_waiting_ranks_sleep(pair):
    with pytest.raises(EngineError, match="same collective"):
        run(pair, lambda probe: probe.comm.rank and probe.comm.barrier())

    before = run(pair, lambda probe: time.process_time())
    time.sleep(0.3)
    run(pair, lambda probe: (time.sleep(0.3 * probe.comm.rank), probe.comm.barrier()))
    after = run(pair, lambda probe: time.process_time())
    assert max(np.subtract(after, before)) < 0.1


def test_freed_memory_is_reused_up_to_a_share_of_the_budget():
    def churn(probe):
        def resident():
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        start = resident()
        np.ones(4 << 20, np.uint8)
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(100):
            np.ones(4 << 20, np.uint8)
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
        blocks = [np.ones(1 << 20, np.uint8) for _ in range(200)]
        del blocks
        return faults, resident() - start

    for cluster in own_cluster("MPICH", 1, memory=256 << 20):
        [(faults, growth)] = run(cluster, churn)
        assert faults < 50
        assert growth < 64 << 20


@pytest.mark.slow
def test_more_than_two_gibibytes_arrive(pair):
    size = 2**31 + 2**27

    def pass_on(probe):
        comm = probe.comm
        array = comm.alltoall([None, probe.mine])[0]
        array = comm.broadcast(array if comm.rank else None, root=1)
        return array if comm.rank else int(array[-1])

    array = np.zeros(size, np.uint8)
    array[-1] = 7
    last, back = run(pair, pass_on, [array, None])
    assert (last, len(back), back[-1], back.sum()) == (7, size, 7, 7)
    assert run(pair, lambda probe: len(probe.mine or ""), [None, bytes(size)]) == [0, size]


@pytest.mark.slow
@pytest.mark.parametrize("mpi", MPIS)
def test_many_more_ranks_than_cores(mpi):
    for cluster in own_cluster(mpi, 64):
        sums = run(cluster, lambda p: sum(map(np.sum, p.comm.alltoall([np.full(4000, p.comm.rank)] * 64))))
        assert sums == [4000 * sum(range(64))] * 64
