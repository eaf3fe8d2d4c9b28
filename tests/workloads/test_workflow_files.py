import gzip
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
def holding(scenario, write):
    def holding(name, text, **changes):
        path = write(name, text)
        if name.endswith(".gz"):
            path.write_bytes(gzip.compress(text.encode()))
        workload = {"workflow": name, "reference_speed": 1}
        usual = {"nodes__count": 1, "sites__bandwidth": 100, "workload": workload}
        return scenario(**usual | changes)

    return holding


@pytest.fixture
def run(holding):
    return lambda *file, **changes: watsapi.simulate(holding(*file, **changes))


@pytest.fixture
def read(holding):
    """Return the report on a file, with all the scenario's warnings as one text."""

    def read(text, **changes):
        text = text if isinstance(text, str) else json.dumps(text)
        name = "w.dax" if text.startswith("<") else "w.json"
        found = watsapi.describe(holding(name, text, **changes))
        return found.files[0] | {"warnings": " ".join(found.warnings)}

    return read


def task(name, runtime=1, **fields):
    return {"name": name, "runtimeInSeconds": runtime} | fields


def file(link, name, **fields):
    return {"link": link, "name": name, "sizeInBytes": 0} | fields


def flat(*tasks):
    return json.dumps({"workflow": {"tasks": tasks}})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("1.0.json", old()),
        ("1.4.json", old("tasks", "runtimeInSeconds", "sizeInBytes")),
        ("1.5.JSON", "\ufeff" + new()),
        ("w.dax", DAX),
        ("w.json.gz", new()),
        ("w.xml.gz", DAX),
    ],
    ids=lambda text: text[:8],
)
@pytest.mark.filterwarnings("ignore:.*taken to be in bytes")
def test_every_format_gives_the_same_run(run, name, text):
    results = run(name, text)
    assert results.tasks["name"].tolist() == ["a", "b"]
    assert results.runs.makespan_s[0] == pytest.approx(1 + 2 + 4 + 3)
    counts = results.manifest["description"]["files"][0]["counts"]
    assert counts == {"tasks": 2, "edges": 1, "files": 3, "bytes": 100 + 9 + 300}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.json", old().replace('"parents": []', '"parents": ["b"]'), "b → a → b is a cycle"),
        ("w.json", new().replace('["a"]', '["z"]'), "'b' has an unknown parent, 'z'"),
        ("w.json", new().replace('"id": "x"', '"id": "y"'), "the file 'x', which has no size"),
        ("w.json", "{}", "is not WfFormat"),
        ("w.xml", DAX.replace('runtime="2"', 'runtime="nan"'), "'a' has an impossible runtime"),
        ("w.xml", DAX.replace('"300"', '"3 kB"'), "'b' gives 'out' the size '3 kB'. Write a"),
        ("w.xml", "<platform/>", "is not DAX, as it begins with <platform>"),
        ("w.xml", DAX[:-3], "is not well-formed XML"),
        ("w.xml", DAX.replace('runtime="2"', ""), "'a' has no runtime"),
        ("w.xml", f'<!DOCTYPE adag [<!ENTITY x "y">]>{DAX}', "declares XML entities"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_workflow_is_refused_with_the_cause(run, name, text, message):
    with pytest.raises(watsapi.InputError, match=message):
        run(name, text)


@pytest.mark.parametrize("order", [1, -1])
def test_a_task_waits_for_the_writer_of_its_path_wherever_that_is_listed(run, order):
    tasks = [
        task("slow", 7, files=[file("output", "log", path="/x/")]),
        task("quick", 1, files=[file("output", "log", path="/y/")]),
        task("reader", 5, files=[file("input", "log", path="/x")]),
    ]
    results = run("w.json", flat(*tasks[::order]), nodes__count=3)
    assert results.runs.makespan_s[0] == pytest.approx(7 + 5)


def test_a_file_without_a_path_is_the_only_one_of_its_name(read):
    writer = task("a", files=[file("output", "log", path="/x/")])
    report = read(flat(writer, task("b", files=[file("input", "log")])))
    assert (report["counts"]["edges"], report["warnings"]) == (1, "")
    assert "That adds 1 edge." in report["assumed"][0]


def test_a_file_that_only_a_descendant_writes_comes_from_the_origin(read):
    child = task("b", parents=["a"], files=[file("output", "state")])
    report = read(flat(task("a", files=[file("input", "state")]), child))
    assert report["counts"]["edges"] == 1
    assert "That holds for 1 file, such as 'state'." in report["warnings"]


def test_sizes_without_a_unit_are_said_to_be_bytes(read):
    assert "taken to be in bytes" in read(old())["warnings"]
    assert not read(old(size="sizeInBytes"))["warnings"]


@pytest.mark.parametrize(
    ("text", "zeroed", "seconds"),
    [
        (DAX.replace('"2"', '"-2"').replace('"300"', '"-3"'), "2 figures are", 1 + 4),
        (DAX.replace('size="300"', ""), "1 figure is", 1 + 2 + 4),
        (new().replace("300", "-3").replace(": 4", ": -4"), "2 figures are", 1 + 2),
        (new().replace(', "sizeInBytes": 100', ""), "1 figure is", 2 + 4 + 3),
        (new().replace('"files"', '"metrics"'), "3 figures are", 2 + 4),
    ],
    ids=["negative DAX", "sizeless DAX", "negative", "sizeless", "no list of files"],
)
def test_negative_figures_and_missing_sizes_are_counted_and_taken_as_0(run, text, zeroed, seconds):
    with pytest.warns(match=f"{zeroed} taken as 0"):
        results = run("w.dax" if text.startswith("<") else "w.json", text)
    assert results.runs.makespan_s[0] == pytest.approx(seconds)


def test_a_file_that_is_listed_twice_has_its_last_size(read):
    sizes = [file("output", "f", sizeInBytes=size) for size in (5, 8)]
    report = read(flat(task("a", files=sizes)))
    assert report["counts"]["bytes"] == 8
    assert "several sizes" in report["warnings"]


def test_a_dax_may_give_runtimes_as_profiles_and_sizes_as_metadata(run):
    text = """<adag><file name="in"><metadata key="size">100</metadata></file>
    <executable name="sum"><profile namespace="pegasus" key="runtime">4</profile></executable>
    <job id="a" name="sum"><profile namespace="pegasus" key="runtime">2</profile>
      <uses name="in" link="input"/></job>
    <job id="b" name="sum">
      <uses name="out" link="output"><metadata key="size">300</metadata></uses></job>
    <child ref="b"><parent ref="a"/></child></adag>"""
    assert run("w.dax", text).runs.makespan_s[0] == pytest.approx(1 + 2 + 4 + 3)


def test_a_sub_workflow_keeps_its_place_as_one_task_and_is_named(run):
    text = """<adag><job id="a" runtime="2"/><job id="b" runtime="4"/>
    <dax id="x" file="x.dax"><profile namespace="pegasus" key="runtime">8</profile></dax>
    <dag id="y" file="y.dag"/><child ref="x"><parent ref="a"/></child>
    <child ref="y"><parent ref="x"/></child><child ref="b"><parent ref="y"/></child></adag>"""
    with pytest.warns(match="the jobs inside 1 <da[xg]> sub-workflow are not read"):
        results = run("w.dax", text, nodes__count=2)
    assert results.runs.makespan_s[0] == pytest.approx(2 + 8 + 0 + 4)


def profile(key, value):
    namespace, _, key = key.partition(".")
    return f'<profile namespace="{namespace}" key="{key}">{value}</profile></job>'


@pytest.mark.parametrize(
    ("text", "ignored"),
    [
        (new().replace('"name"', '"hue": 1, "name"'), {"task.hue": 2}),
        (new().replace('"runtimeIn', '"hue": 1, "runtimeIn'), {"task.hue": 2}),
        (new().replace('"sizeIn', '"hue": 1, "sizeIn', 1), {"file.hue": 1}),
        (
            new().replace('"workflow": {', '"a": 1, "workflow": {"b": 1, '),
            {"a": 1, "workflow.b": 1},
        ),
        (new().replace('"a", "runtime', '"b", "runtime'), {"execution.tasks": 1}),
        (flat(task("a", files=[file("input", "f", hue=1)])), {"file.hue": 1}),
        (
            flat(task("a", cores=2), task("b", cores="all"), task("c", coreCount=4)),
            {"task.cores": 1},
        ),
        (flat(task("a", type="transfer"), task("b", type="compute")), {"task.type": 1}),
        (DAX.replace("<job", '<job hue="1"'), {"job.hue": 2}),
        (DAX.replace("<uses", '<uses hue="1"', 1), {"uses.hue": 1}),
        (DAX.replace("</adag>", "<hue/></adag>"), {"adag.hue": 1}),
        (DAX.replace("<job", '<job cores="many"', 1), {"job.cores": 1}),
        (DAX.replace("</job>", profile("pegasus.cores", "$N")), {"job.cores": 2}),
        (DAX.replace("</job>", profile("dagman.retry", 3)), {"profile.dagman.retry": 2}),
        (DAX.replace('"input"', '"checkpoint"', 1), {"uses.link=checkpoint": 1}),
        (DAX.replace('link="output"', 'link="output" transfer="false"'), {"uses.transfer": 1}),
    ],
    ids=lambda value: "" if isinstance(value, str) else "+".join(value),
)
def test_a_field_that_could_change_a_result_is_named_with_its_count(read, text, ignored):
    report = read(text, workload__flops=1)
    assert report["ignored"] == ignored
    assert "workload.workflow: in w." in report["warnings"]


def test_fields_that_cannot_change_a_result_give_no_warning(read):
    measured = task(
        "a", cores=1, priority=20, avgCPU=99, memoryInBytes=5, command={"arguments": []}
    )
    workflow = {"tasks": [measured], "machines": [{"nodeName": "n", "cpu": {"count": 8}}]}
    document = {"author": {"name": "A"}, "wms": {"name": "W"}, "workflow": workflow}
    dax = DAX.replace("</job>", "<argument>-v</argument>" + profile("env.HOME", "/"), 1)
    for text in document, dax.replace("</job>", profile("pegasus.cores", 1)):
        assert not read(text)["warnings"]
    ranked = read(flat(task("a", priority=1), task("b", priority=2)))
    assert (ranked["ignored"], ranked["warnings"]) == ({"task.priority": 2}, "")
    assert read(document, nodes__resources={"ram": 9})["ignored"] == {"task.memory": 1}
