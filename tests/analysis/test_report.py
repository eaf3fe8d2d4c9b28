import math
from html.parser import HTMLParser

import pytest

from watsapi.analysis.comparing.comparison import compare
from watsapi.analysis.report.page import Plot
from watsapi.analysis.report.sections import sections
from watsapi.errors import InputError

ONE_RUN = [{"makespan_s": 5.0}]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def sweep(overhead, **columns):
    return [
        {"workers": n, "makespan_s": 10 * math.ceil(100 / n) + 99 * overhead, **columns}
        for n in (1, 2, 3, 5)
    ]


def plots(comparison, title):
    found = sections(comparison.cases, comparison.accuracy, comparison.contrasts, [])
    (section,) = (section for section in found if section.title == title)
    return [block for block in section.blocks if isinstance(block, Plot)]


def test_the_makespan_panel_has_both_sources_and_the_model_of_the_real_runs(folder):
    comparison = compare(folder(sweep(2)), folder(sweep(3)[:3], source="measured"))
    (plot,) = plots(comparison, "Makespan")
    (axes,) = plot.figure.axes
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    at_one_worker = dict(zip(labels, (line.get_ydata()[0] for line in axes.lines), strict=True))
    assert at_one_worker == pytest.approx(
        {
            "simulated": 1198,
            "measured": 1297,
            "model with overhead": 1297,
            "model without overhead": 1000,
        }
    )
    assert axes.lines[2].get_xydata()[-1] == pytest.approx([5, 200 + 297])


def test_the_report_opens_with_the_error_and_stacks_the_phases(folder, attempts, tmp_path):
    slower = attempts(4, 2).assign(delivered_s=0.15, return_s=lambda rows: rows.return_s + 0.3)
    real = folder([{"makespan_s": 4.0}], "<i>", "emulated", tasks=slower)
    comparison = compare(folder(ONE_RUN, "<i>"), real)
    errors, phases = (plot.figure.axes[0] for plot in plots(comparison, "Error of the simulation"))
    assert errors.containers[0].lines[0].get_xdata().tolist() == [25]
    spans = [edge for bar in phases.patches for edge in (bar.get_x(), bar.get_width())]
    assert spans[2:6] + spans[8:] == pytest.approx([0, 50, 0, -50, -50, -300])
    page = Page(comparison.report(tmp_path / "report.html"))
    assert page.text.index("<i>: simulated against emulated") < page.text.index("What is compared")
    assert "i" not in page.tags


def test_the_timeline_is_of_the_median_run_on_the_most_workers(folder):
    runs = [{"workers": 2, "repetition": r, "makespan_s": m} for r, m in enumerate([9, 1, 4])]
    (plot,) = plots(compare(folder(ONE_RUN + runs)), "Timelines")
    assert plot.caption.startswith("Run 3,")


def test_a_report_stands_alone_and_separates_t1_from_t2(folder, tmp_path):
    near = folder(sweep(2.65), "lab-intrasite", "emulated", notes=["Clocks were aligned."])
    far = folder(sweep(3.2), "lab-intersite", "emulated")
    path = compare(far, near).report(tmp_path / "report.html")
    page = Page(path)
    assert "t1 = 2.65 ± 0 s, t2 = 0.55 ± 0 s" in page.text
    assert "Clocks were aligned." in page.text
    assert page.tags.count("svg") == 9
    assert not {"measured", "real"} & set(page.text.lower().split())
    ids = page.values("id")
    assert len(set(ids)) == len(ids)
    links = page.values("href") + [url[4:-1] for url in page.values("clip-path")]
    assert set(links) <= {f"#{name}" for name in ids}
    assert "://" not in path.read_text(encoding="utf-8")


def test_awkward_names_stay_text(folder, attempts, tmp_path):
    name = "<i>&\"'{{7*7}}$^$"
    runs = [{"policy": policy, "makespan_s": 1.0} for policy in (name, "日本\x07")]
    results = folder(runs, name, tasks=attempts(2, 1).assign(worker=name), notes=[name])
    page = Page(compare(results).report(tmp_path / "report.html"))
    assert "i" not in page.tags
    assert page.text.count("{{7*7}}") == page.text.count(name) > 5


def test_one_run_without_tasks_makes_a_report_that_says_what_is_missing(folder, tmp_path):
    results = folder(ONE_RUN)
    (results / "tasks.parquet").unlink()
    page = Page(compare(results).report(tmp_path / "report.html"))
    assert "No model is fitted" in page.text
    assert "There is no timeline" in page.text
    assert page.tags.count("svg") == 1


def test_a_stream_on_one_worker_count_is_plotted_against_its_swept_key(folder):
    runs = [
        {"workload.rate": rate, "offered_load": rate / 4, "makespan_s": 9, "mean_response_s": rate}
        for rate in (1, 2, 3)
    ]
    comparison = compare(folder(runs, swept=["workload.rate"]), folder([{"status": "failed"}]))
    (plot,) = plots(comparison, "Response time")
    assert plot.figure.axes[0].lines[0].get_xydata().tolist() == [[1, 1], [2, 2], [3, 3]]
    assert plots(comparison, "Speed-up") == []


@pytest.mark.parametrize(("workers", "cores"), [(1000, 1), (2, 1), (2, 128)])
def test_a_large_run_is_shown_in_part_and_says_so(folder, attempts, tmp_path, workers, cores):
    results = folder(ONE_RUN, tasks=attempts(20_000, workers, cores))
    path = compare(results).report(tmp_path / "report.html")
    assert path.stat().st_size < 400_000
    assert "of 20,000 attempts" in Page(path).text


def test_a_report_does_not_overwrite_a_file_of_another_kind(folder):
    results = folder(ONE_RUN)
    with pytest.raises(InputError, match=r"ends in \.html"):
        compare(results).report(results / "runs.csv")
