"""The user's own kernels and commands, on real servers."""

import sys

import pytest

import watsapi
from watsapi import InputError, RunError

KERNEL = """\
from pathlib import Path
from helper import shout

endings = []

def setup():
    endings.append(Path("model/ending.txt").read_bytes())

def run(data):
    return shout(data) + b"".join(endings)
"""


@pytest.fixture
def outputs(lab, scenario, write, tmp_path):
    """Run a workload on three small files, and return what is kept, by file name."""

    def outputs(**workload):
        for name in "abc":
            write(f"in/{name}.txt", name * 2)
        work = scenario(workload={"inputs": "in", "keep_outputs": True, **workload})
        watsapi.validate(work, testbed=lab.inventory(lab.openssh().ssh), out=tmp_path / "out")
        return {path.name: path.read_text() for path in tmp_path.glob("out/outputs/run-0/*")}

    return outputs


def test_a_kernel_gets_its_imports_files_and_inputs_and_is_set_up_once(outputs, write):
    write("work.py", KERNEL)
    write("helper.py", "shout = bytes.upper")
    write("model/ending.txt", "!")
    assert outputs(kernel="work.py:run", files=["model"], count=4) == {
        "00000-a.txt.out": "AA!",
        "00001-b.txt.out": "BB!",
        "00002-c.txt.out": "CC!",
        "00003-a.txt.out": "AA!",
    }


@pytest.mark.parametrize(
    "line", [["tr", "a-z", "A-Z"], "tr a-z A-Z <{input} >{output}", ["./shout", "{input}"]]
)
def test_a_command_works_through_pipes_or_files(outputs, write, line):
    write("shout", '#!/bin/sh\ntr a-z A-Z <"$1"\n').chmod(0o755)
    assert sorted(outputs(command=line, files=["shout"]).values()) == ["AA", "BB", "CC"]


def test_what_a_kernel_prints_is_shown_under_its_nodes_name(outputs, write, capsys):
    write("work.py", "def run(data):\n    print('saw', data.decode())\n    return data")
    assert sorted(outputs(kernel="work.py:run").values()) == ["aa", "bb", "cc"]
    lines = capsys.readouterr().err.splitlines()
    assert any(line.startswith("[n-2 ") and line.endswith("] saw bb") for line in lines)


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"command": "echo sorry >&2; exit 3"}, "the command's status was 3: sorry"),
        ({"command": ["no-such-program"]}, "there is no program 'no-such-program'"),
        ({"command": "true {output}"}, "did not write its {output} file"),
        ({"kernel": "work.py:run"}, r"the kernel returned str\. Return bytes"),
    ],
)
def test_work_that_fails_says_why_and_on_which_node(outputs, write, workload, message):
    write("work.py", "def run(data): return 'text'")
    with pytest.raises(RunError, match=f"n-[12].*: .*{message}"):
        outputs(**workload)


def test_a_misspelt_function_is_found_before_any_login(lab, scenario, write):
    write("work.py", KERNEL)
    server = lab.openssh()
    with pytest.raises(InputError, match=r"no function 'runn'\. Did you mean 'run'"):
        watsapi.validate(
            scenario(workload__kernel="work.py:runn"), testbed=lab.inventory(server.ssh)
        )
    assert server.logins == 0


def test_names_and_paths_with_spaces_quotes_and_semicolons_stay_data(
    lab, scenario, write, tmp_path
):
    odd = """a b'c"d; touch ran; $(touch ran) é"""
    write(f"{odd} in/{odd}.txt", "input ")
    write(f"{odd} files/{odd}", "file")
    python = lab.script(odd, f'exec {sys.executable} "$@"')
    # The names are in the paths of the nodes' temporary folders too.
    nodes = lab.inventory(
        lab.openssh().ssh, names=["boss", odd], changes={odd: {"python": str(python)}}
    )
    work = scenario(
        nodes=[{"name": odd}],
        workload={
            "command": "cat {input} ./*files/* >{output}; test ! -e ran",
            "inputs": f"{odd} in",
            "files": [f"{odd} files"],
            "keep_outputs": True,
        },
    )
    results = watsapi.validate(work, testbed=nodes, out=tmp_path / odd)
    assert results.tasks.worker.tolist() == [odd]
    assert (tmp_path / odd / f"outputs/run-0/00000-{odd}.txt.out").read_text() == "input file"
    assert not list(tmp_path.rglob("ran"))
