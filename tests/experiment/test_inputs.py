"""Whatever a policy reads is part of the experiment, and its chance comes from the run's seed."""

import json
import shutil

import pytest

import watsapi
from watsapi import InputError, Policy
from watsapi.errors import WatsapiWarning

# Each policy uses the first `width` of four workers, so 8 tasks of 0.01 s show the width it read.
READERS = """
import json
from pathlib import Path

from watsapi import Policy

class Spread(Policy):
    def choose(self, task, workers):
        return workers[task.id % self.width()]

class FromPackage(Spread):
    def width(self):
        from tools.deep import limits
        return limits.WIDTH

class FromFile(Spread):
    def width(self):
        return json.loads((Path(__file__).parent / "data/weights.json").read_text())["width"]

class FromWorkingFolder(Spread):
    def width(self):
        return int(open("mine/data/width.txt").read())

class FromBoth(FromPackage):
    def width(self):
        return super().width() + FromFile.width(self)

class Logs(Spread):
    def width(self):
        with open(Path(__file__).with_name("log.txt"), "a") as log:
            log.write("chose")
        return 1
"""
SOURCES = {
    "FromPackage": ("mine/tools/deep/limits.py", "WIDTH = {}"),
    "FromFile": ("mine/data/weights.json", '{{"width": {}}}'),
    "FromWorkingFolder": ("mine/data/width.txt", "{}"),
}
CHANCY = """
import random
import numpy as np
from watsapi import Policy

class Plain(Policy):
    def choose(self, task, workers):
        return random.choice(workers)

class Numpy(Policy):
    def choose(self, task, workers):
        return workers[np.random.randint(len(workers))]
"""


@pytest.fixture
def study(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("mine/policy.py", READERS)
    write("mine/tools/__init__.py", "")
    write("mine/tools/deep/__init__.py", "")
    for file, text in SOURCES.values():
        write(file, text.format(1))
    return write(
        "mine/study.toml",
        """
        sites = [{ name = "here", latency = 0, bandwidth = "1Gbps" }]
        nodes = [{ name = "n", count = 4, speed = 100 }]
        workload = { count = 8, flops = 1 }
        """,
    )


def width(results):
    return results.tasks.worker.nunique()


@pytest.mark.parametrize("name", SOURCES)
def test_an_edit_is_refused_on_resuming_and_seen_by_a_new_run(study, write, name):
    options, (file, text) = {"policy": f"mine/policy.py:{name}"}, SOURCES[name]
    assert width(watsapi.simulate(study, out="out", **options)) == 1
    write(file, text.format(4))
    with pytest.raises(InputError, match=f"another experiment.*{file.rpartition('/')[2]}"):
        watsapi.simulate(study, out="out", repetitions=2, **options)
    assert width(watsapi.simulate(study, **options)) == 4
    assert width(watsapi.simulate("out")) == 1


@pytest.mark.parametrize(("name", "read"), [("FromBoth", 2), ("FromWorkingFolder", 1)])
def test_a_moved_folder_simulates_and_validates_without_the_originals(study, name, read):
    watsapi.simulate(study, out="out", policy=f"mine/policy.py:{name}")
    shutil.move("out", "elsewhere")
    shutil.rmtree("mine")
    assert width(watsapi.simulate("elsewhere")) == width(watsapi.validate("elsewhere")) == read


def test_a_policys_own_output_is_no_input(study):
    for repetitions in 1, 2:
        results = watsapi.simulate(
            study, out="out", policy="mine/policy.py:Logs", repetitions=repetitions
        )
    assert len(results.runs) == 2
    assert not list(results.folder.rglob("log.txt"))


def test_a_listed_file_is_copied_and_fingerprinted(study, write):
    options = {"out": "out", "policy": "mine/policy.py:FromPackage", "set": {"files": ["data"]}}
    assert list(watsapi.simulate(study, **options).folder.rglob("width.txt"))
    write("mine/data/width.txt", "3")
    with pytest.raises(InputError, match="another experiment"):
        watsapi.simulate(study, repetitions=2, **options)


def test_a_class_of_a_program_takes_what_it_refers_to_along(study):
    settings = {"width": 2}

    def pick(task, workers):
        return workers[task.id % settings["width"]]

    class Mine(Policy):
        def choose(self, task, workers):
            return pick(task, workers)

    assert width(watsapi.simulate(study, out="out", policy=Mine)) == 2
    settings["width"] = 3
    with pytest.raises(InputError, match="another experiment"):
        watsapi.simulate(study, out="out", policy=Mine, repetitions=2)
    assert width(watsapi.validate(study, policy=Mine)) == 3
    assert width(watsapi.simulate("out")) == 2


def test_a_kernel_takes_its_package_and_its_data_to_the_nodes(study, write):
    write("mine/inputs/a", "x")
    write(
        "mine/kernel.py",
        """
        from tools.deep.limits import WIDTH
        def run(data):
            return data * WIDTH + open("data/width.txt", "rb").read()
        """,
    )
    work = {"kernel": "kernel.py:run", "inputs": "inputs", "flops": 10, "keep_outputs": True}
    watsapi.validate(study, out="out", set={"workload": work})
    shutil.rmtree("mine")
    [output] = watsapi.validate("out", out="again").folder.glob("outputs/*/*")
    assert output.read_text() == "x1"


@pytest.mark.parametrize("name", ["Plain", "Numpy"])
def test_global_generators_follow_the_runs_seed_in_both_worlds(study, write, name):
    write("chance.py", CHANCY)
    options = {"policy": f"chance.py:{name}", "repetitions": 2, "set": {"workload.count": 20}}
    first, again, real = (
        make(study, **options).tasks.worker.tolist()
        for make in (watsapi.simulate, watsapi.simulate, watsapi.validate)
    )
    assert first == again == real
    assert first[:20] != first[20:]


def test_a_folder_that_mixes_versions_says_so(study, monkeypatch):
    watsapi.simulate(study, out="out")
    monkeypatch.setattr(watsapi, "__version__", "99.0")
    with pytest.warns(WatsapiWarning, match="mixes runs of versions"):
        results = watsapi.simulate(study, out="out", repetitions=2)
    assert results.runs.watsapi_version.nunique() == 2
    assert "mixes" in json.dumps(results.manifest["notes"])
