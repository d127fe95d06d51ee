"""A real Slurm cluster of two nodes, each a network namespace with its own host name and its own local disk."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from launching import MPIS, Sandbox, kill, library_named, wait_until

NODES = {"n1": "10.77.0.1", "n2": "10.77.0.2"}
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=n1(10.77.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge/socket
StateSaveLocation={home}/state
SlurmctldPidFile={home}/slurmctld.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdSpoolDir={home}/spool/%n
SlurmdPidFile={home}/slurmd-%n.pid
SlurmdLogFile={home}/slurmd-%n.log
TmpFS={home}/spool/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
KillWait=3
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=n1 NodeAddr=10.77.0.1 CPUs=4 RealMemory=4000
NodeName=n2 NodeAddr=10.77.0.2 CPUs=4 RealMemory=4000
PartitionName=p Nodes=ALL Default=YES State=UP
"""


def call(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout


class Slurm:
    def __init__(self, home):
        self.home = home
        self.namespaces = {node: f"{home.name}-{node}" for node in NODES}
        self.variables = {"SLURM_CONF": f"{home}/slurm.conf"}

    def on(self, node):
        """The start of a command that runs on a node. Each sees a different directory as `self.disk`."""
        mounts = f"mount --bind {self.home}/hosts /etc/hosts; mount --bind {self.home}/disks/{node} {self.disk}"
        script = f'set -e; hostname {node}; {mounts}; export SLURM_CONF={self.home}/slurm.conf; exec "$@"'
        return ("ip", "netns", "exec", self.namespaces[node], "unshare", "-u", "-m", "sh", "-c", script, "sh")

    def ask(self, *command):
        return call(*self.on("n1"), *command).strip()

    @property
    def disk(self):
        return self.home / "local"

    def start(self):
        home = self.home
        for name in ("munge", "state", "local", "spool/n1", "spool/n2", "disks/n1", "disks/n2"):
            (home / name).mkdir(parents=True)
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {node}\n" for node, ip in NODES.items()))
        (home / "munge/key").write_bytes(os.urandom(128))
        (home / "munge/key").chmod(0o600)
        first, second = self.namespaces.values()
        for namespace in (first, second):
            call("ip", "netns", "add", namespace)
        call("ip", "-n", first, "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", second)
        for node, namespace in self.namespaces.items():
            call("ip", "-n", namespace, "address", "add", f"{NODES[node]}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                call("ip", "-n", namespace, "link", "set", link, "up")
        for namespace in (first, second):
            wait_until(lambda name=namespace: "state UP" in call("ip", "-n", name, "link", "show", "eth0"))
        files = (
            f"--{name}={home}/munge/{name.removesuffix('-file')}"
            for name in ("socket", "key-file", "pid-file", "log-file", "seed-file")
        )
        self.ask("munged", "--force", *files)
        self.ask("slurmctld", "-c")
        for node in NODES:
            call(*self.on(node), "slurmd", "-N", node)
        wait_until(lambda: self.ask("sinfo", "-h", "-o", "%D %t") == "2 idle")

    def crash(self, node):
        """Kill everything in the node's namespace, which only this cluster uses."""
        while pids := call("ip", "netns", "pids", self.namespaces[node]).split():
            kill(map(int, pids))

    def stop(self):
        for node, namespace in self.namespaces.items():
            if Path("/run/netns", namespace).exists():
                self.crash(node)
                call("ip", "netns", "delete", namespace)
        shutil.rmtree(self.home)

    def bytes_sent(self, node):
        return int(call(*self.on(node), "cat", "/sys/class/net/eth0/statistics/tx_bytes"))

    def state(self, job):
        return self.ask("squeue", "-h", "-t", "all", "-j", job, "-o", "%T")

    def final_state(self, job):
        wait_until(lambda: self.state(job) not in ("PENDING", "RUNNING", "COMPLETING"), 90)
        return self.state(job)


@pytest.fixture
def slurm():
    if os.geteuid():
        pytest.skip("a Slurm cluster in network namespaces needs root")
    if not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "ip"))):
        pytest.skip("needs Debian's slurm-wlm, munge, libpmix-dev and iproute2")
    # Not tmp_path, which is too long for the daemons' socket addresses.
    cluster = Slurm(Path(tempfile.mkdtemp(prefix="slurm-")))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(params=MPIS)
def box(request, slurm, tmp_path):
    box = Sandbox(tmp_path, library_named(request.param))
    box.scratch = slurm.disk
    del box.environment["PRTE_MCA_rmaps_default_mapping_policy"]
    box.environment |= {"FIRESTEEL_SCRATCH": str(slurm.disk), "UCX_TLS": "tcp,self"}
    # Over UCX, MPICH 5's addresses are now and then too long for Slurm's PMI; see docs/clusters.md.
    box.environment |= {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
    if box.library.is_open_mpi:
        box.environment |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp"}  # Saves a second a job.
    yield box
    box.check_nothing_is_left()
    assert list(slurm.home.glob("disks/*/*")) == []
