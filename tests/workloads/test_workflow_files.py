import json

import pytest

import watsapi

# The second task reads one of the first's two files. With 100 bytes a second, all takes 10 s.
OLD = [
    {"name": "b", "parents": ["a"], "files": [("input", "x", 9)], "runtime": 4},
    {"name": "a", "parents": [], "files": [("input", "in", 100), ("output", "x", 9)], "runtime": 2},
]
OLD[0]["files"].append(("output", "out", 300))
DAX = """<adag xmlns="http://pegasus.isi.edu/schema/DAX">
<job id="a" name="split" runtime="2"><uses file="in" link="input" size="100"/>
<uses file="x" link="output" size="9"/></job>
<job id="b" name="sum" runtime="4"><uses file="x" link="input" size="9"/>
<uses file="out" link="output" size="300"/></job>
<child ref="b"><parent ref="a"/></child></adag>"""


def old(section="jobs", runtime="runtime", size="size"):
    tasks = [
        {"name": t["name"], "parents": t["parents"], runtime: t["runtime"]}
        | {"files": [{"link": link, "name": name, size: n} for link, name, n in t["files"]]}
        for t in OLD
    ]
    return json.dumps({"workflow": {section: tasks}})


def new():
    def named(task, wanted):
        return [name for link, name, _ in task["files"] if link == wanted]

    tasks = [
        {"id": t["name"], "name": "same", "parents": t["parents"]}
        | {"inputFiles": named(t, "input"), "outputFiles": named(t, "output")}
        for t in OLD
    ]
    files = [{"id": name, "sizeInBytes": n} for t in OLD for _, name, n in t["files"]]
    execution = {"tasks": [{"id": t["name"], "runtimeInSeconds": t["runtime"]} for t in OLD]}
    specification = {"tasks": tasks, "files": files}
    return json.dumps({"workflow": {"specification": specification, "execution": execution}})


@pytest.fixture
def run(scenario, write):
    def run(name, text):
        write(name, text)
        workload = {"workflow": name, "reference_speed": 1}
        return watsapi.simulate(scenario(nodes__count=1, sites__bandwidth=100, workload=workload))

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("1.0.json", old()),
        ("1.4.json", old("tasks", "runtimeInSeconds", "sizeInBytes")),
        ("1.5.JSON", "\ufeff" + new()),
        ("w.dax", DAX),
    ],
    ids=lambda text: text[:8],
)
def test_every_format_gives_the_same_run(run, name, text):
    results = run(name, text)
    assert results.tasks["name"].tolist() == ["a", "b"]
    assert results.runs.makespan_s[0] == pytest.approx(1 + 2 + 4 + 3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.json", old().replace('"parents": []', '"parents": ["b"]'), "b → a → b is a cycle"),
        ("w.json", new().replace('["a"]', '["z"]'), "'b' has an unknown parent, 'z'"),
        ("w.json", new().replace('"id": "x"', '"id": "y"'), "the file 'x', which has no size"),
        ("w.json", "{}", "is not WfFormat"),
        ("w.xml", DAX.replace('runtime="2"', 'runtime="-2"'), "'a' has a negative runtime"),
        ("w.xml", DAX.replace('"300"', '"-3"'), "negative size for 'out'"),
        ("w.xml", DAX.replace('runtime="2"', ""), "'a' has no runtime"),
        ("w.xml", f'<!DOCTYPE adag [<!ENTITY x "y">]>{DAX}', "declares XML entities"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_workflow_is_refused_with_the_cause(run, name, text, message):
    with pytest.raises(watsapi.InputError, match=message):
        run(name, text)
