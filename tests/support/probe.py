"""A handler that runs whatever function the test sends."""

import cloudpickle

from firesteel.transport.cluster import start_cluster


class Probe:
    def __init__(self, comm, resources):
        self.comm, self.resources = comm, resources

    def __call__(self, function, mine):
        self.mine = mine
        return cloudpickle.loads(function)(self)

    def close(self):
        pass


def start(ranks=None, memory=None):
    return start_cluster("probe:Probe", ranks, memory)


def run(cluster, function, each=None):
    return cluster.call(cloudpickle.dumps(function), each)
