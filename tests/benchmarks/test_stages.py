"""Every stage in the benchmark gives the answer that PySpark 4.3 gave for it at a scale of 0.01."""

import json
from functools import partial
from pathlib import Path

import pytest

from benchmarks import launch, stages


@pytest.mark.slow
def test_stages_give_pyspark_s_answers():
    expected = json.loads(Path(__file__).with_name("stage_answers.json").read_text())
    ours = stages.measure(partial(launch.on_firesteel, ranks=2), 0.01, runs=1)
    assert ours.keys() == expected.keys()
    assert {name: why for name in ours if (why := stages.fault(name, ours[name], {"answer": expected[name]}))} == {}
