"""Against a real S3 server, SeaweedFS, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pyarrow.fs
import pytest

import firesteel
from firesteel.errors import InputError, OutputError, OutputExists, PathNotFound
from firesteel.io.binary import WholeTextSource
from firesteel.io.sequence import SequenceOutput, SequenceSource
from firesteel.io.text import TextOutput, TextSource
from firesteel.sql import SparkSession

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS's `weed` is not on PATH")


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The port of a server that has one user."""
    directory = tmp_path_factory.mktemp("s3")
    user = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}
    (directory / "users.json").write_text(json.dumps({"identities": [user]}))
    options = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(options, free_ports(len(options)), strict=True))
    command = [
        "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
        "-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=50",
        "-volume.minFreeSpace=0", "-s3", "-s3.config=users.json", "-s3.port.iceberg=0",
        "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
        *[f"-{option}={port}" for option, port in ports.items()],
    ]  # fmt: skip
    with pytest.MonkeyPatch.context() as patch, open(directory / "log", "w") as log:
        for name in [name for name in os.environ if name.upper().startswith("AWS_") or name.upper().endswith("_PROXY")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with subprocess.Popen(command, cwd=directory, stdout=log, stderr=log) as process:
            try:
                while True:
                    assert process.poll() is None, (directory / "log").read_text()
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                            break
                    time.sleep(0.1)
                yield ports["s3.port"]
            finally:
                process.kill()
                for option, port in ports.items():  # the server puts these in /tmp, whatever it is told
                    Path(f"/tmp/seaweedfs-{option.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def client(server):
    client = pyarrow.fs.S3FileSystem(
        access_key="key",
        secret_key="secret",
        endpoint_override=f"http://127.0.0.1:{server}",
        allow_bucket_creation=True,
    )
    client.create_dir("bucket")
    return client


@pytest.fixture(scope="module")
def conf(server, client):
    return {"fs.s3a.endpoint": f"http://127.0.0.1:{server}", "fs.s3a.access.key": "key", "fs.s3a.secret.key": "secret"}


def objects(client, prefix):
    found = client.get_file_info(pyarrow.fs.FileSelector(f"bucket/{prefix}", recursive=True, allow_not_found=True))
    return sorted(info.path.removeprefix(f"bucket/{prefix}/") for info in found if info.is_file)


def test_text_is_saved_and_read_in_ranges(client, conf, save, read):
    lines = [f"line {number}" for number in range(200_000)]
    save(TextOutput("s3a://bucket/text/out", None, conf), [lines, [], ["last"]])
    assert objects(client, "text") == ["out/_SUCCESS", "out/part-00000", "out/part-00001", "out/part-00002"]
    assert read(TextSource("s3://bucket/text/out", 9, 1, settings=conf)) == [*lines, "last"]


def test_globs_lists_and_compression(conf, save, read):
    save(TextOutput("s3://bucket/packed", "gzip", conf), [["a"], ["b"], ["c"]])
    location = "s3://bucket/pack*/part-0000{0,2}.gz,s3://bucket/packed/part-00001.gz"
    assert read(TextSource(location, 1, 1, settings=conf)) == ["a", "c", "b"]
    assert read(WholeTextSource(location, 1, 1, settings=conf))[0] == ("s3://bucket/packed/part-00000.gz", "a\n")


def test_sequence_files(conf, save, read):
    pairs = [(number, str(number)) for number in range(150_000)]
    save(SequenceOutput("s3://bucket/pairs", None, conf), [pairs])
    assert read(SequenceSource("s3://bucket/pairs", 3, 1, conf)) == pairs


def test_a_failed_save_leaves_nothing_and_an_existing_one_is_kept(client, conf, save, read):
    with pytest.raises(ZeroDivisionError):
        save(TextOutput("s3://bucket/once/out", None, conf), [["a"], (1 / n for n in (1, 0))], as_rows=True)
    assert objects(client, "once") == []
    save(TextOutput("s3://bucket/once/out", None, conf), [["first"]])
    with pytest.raises(OutputExists):
        save(TextOutput("s3://bucket/once/out", None, conf), [["second"]])
    assert read(TextSource("s3://bucket/once/out", 1, 1, settings=conf)) == ["first"]


def test_errors_name_the_url_and_never_the_secret(conf, save):
    with pytest.raises(PathNotFound, match="s3://bucket/missing"):
        TextSource("s3://bucket/missing", 1, 1, settings=conf)
    wrong = conf | {"fs.s3a.secret.key": "hunter2"}
    with pytest.raises(InputError, match=r"s3://bucket/denied.*ACCESS_DENIED") as reading:
        TextSource("s3://bucket/denied", 1, 1, settings=wrong)
    with pytest.raises(OutputError, match=r"s3://bucket/denied.*ACCESS_DENIED") as saving:
        save(TextOutput("s3://bucket/denied", None, wrong), [["a"]])
    with pytest.raises(InputError, match="Keys in an S3 URL") as in_url:
        TextSource("s3://key:hunter2@bucket/a", 1, 1, settings=conf)
    assert "hunter2" not in f"{reading.value} {saving.value} {in_url.value}"


def test_ranks_read_and_write_with_the_driver_s_settings(conf, tmp_path):
    # A job of its own, so that the ranks start in this environment, which keeps the SDK on loopback.
    (tmp_path / "job.py").write_text("""
from pyspark import SparkContext
sc = SparkContext()
sc.parallelize(range(1000), 4).saveAsTextFile("s3a://bucket/job")
print(sc.textFile("s3a://bucket/job").map(int).sum())
""")
    flags = [flag for key, value in conf.items() for flag in ("--conf", f"spark.hadoop.{key}={value}")]
    command = [sys.executable, "-m", "firesteel", "submit", "-n", "2", *flags, tmp_path / "job.py"]
    environment = os.environ | {"PYTHONPATH": str(Path(firesteel.__file__).parents[1])}
    assert subprocess.check_output(command, env=environment, text=True, timeout=120) == "499500\n"


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_tables_are_appended_to_and_overwritten(client, conf, make_context, format):
    spark = SparkSession(make_context(0, **{f"spark.hadoop.{key}": value for key, value in conf.items()}))
    path, schema = f"s3a://bucket/{format}/table", "n int, k int"
    for mode, table in [("error", [(1, 1)]), ("overwrite", [(2, 2), (3, 3)]), ("append", [(4, 2)])]:
        spark.createDataFrame(table, schema).write.save(path, format, mode, "k")
    assert sorted(map(tuple, spark.read.load(path, format, schema).collect())) == [(2, 2), (3, 3), (4, 2)]
    assert len(objects(client, format)) == 4
