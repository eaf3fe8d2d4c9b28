"""Test a fog scenario against recorded runs. They show no figure, so all of them are held out."""

from collections.abc import Sequence
from contextlib import ExitStack

from watsapi.analysis.experiments import split
from watsapi.analysis.text.settings import describe
from watsapi.experiment.planning.options import planned
from watsapi.experiment.planning.plan import Run
from watsapi.experiment.running.batches import simulate_all
from watsapi.kinds import KINDS
from watsapi.results.arguments import swept_in
from watsapi.results.reading import Results
from watsapi.scenario.fog import FogScenario
from watsapi.validation.calibration.figures import with_figures
from watsapi.validation.calibration.held_out import Checked
from watsapi.validation.calibration.logs.evidence import runs_to_use
from watsapi.validation.calibration.progress import Say
from watsapi.wording import counted


def check_against(
    stated: FogScenario, folders: Sequence[Results], say: Say
) -> tuple[FogScenario, str, list[Checked]]:
    checked: dict[str, Checked] = {}
    for number, results in enumerate(folders):
        say(f"Simulating the runs of {results.folder}", number / len(folders))
        keys = list(dict.fromkeys(["policy", *results.manifest["swept"], "moved"]))
        for settings, runs in split(runs_to_use(results, "fog"), keys):
            rows, name = runs.to_dict("records"), describe(settings)
            changes = {"sweep": {"policy": [settings["policy"]]}, "moved": rows[0]["moved"]}
            changes |= {"duration": results.manifest["scenario"]["duration"]}
            with ExitStack() as stack:
                options = changes | swept_in(results.manifest, rows[0])
                [case] = stack.enter_context(planned(stated, {"set": options})).cases
                made = simulate_all([Run(i, case, i, row["seed"]) for i, row in enumerate(rows)])
            outcomes = list(checked[name].outcomes) if name in checked else []
            outcomes += zip((run.metrics for run in made), rows, strict=True)
            conditions = [KINDS["fog"].conditions(case, stated.seed)]
            checked[name] = Checked(name, case, conditions, outcomes)
    method = (
        f"from recorded runs of {counted(len(checked), 'case')}.\n"
        "A fog's runs show no figure, so all are as stated. The runs only test them."
    )
    return with_figures(stated, {}), method, list(checked.values())
