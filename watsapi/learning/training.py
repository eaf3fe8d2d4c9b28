"""Train an agent: set up its context, show progress, and keep a checkpoint and a learning curve."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from watsapi.analysis.plots.canvas import save
from watsapi.analysis.plots.learning_curve import curve_figure
from watsapi.errors import InputError, suggestion
from watsapi.experiment.running.recording import progress_bar
from watsapi.files import replacing
from watsapi.learning import dqn, ppo
from watsapi.learning.context import Preset, TrainingContext
from watsapi.learning.environment import Info, SchedulingEnv
from watsapi.learning.network import Scorer
from watsapi.scenario.loading import ScenarioLike
from watsapi.trained.weights import Weights, read_weights

AGENTS = dqn.AGENTS | ppo.AGENTS
CHECKPOINT_EVERY_S = 20.0


def run_training(
    scenario: ScenarioLike,
    agent: str,
    out: Path,
    preset: str,
    seed: int,
    steps: int | None,
    origin: Path | None,
    changes: Mapping[str, Any],
) -> Path:
    settings = _settings(agent, preset)
    steps = settings.steps if steps is None else steps
    if steps < 0 or not 0 <= seed < 2**32:
        raise InputError(f"steps and seed: should be 0 or more, and the seed below {2**32}.")
    if out.exists():
        _read(out, "Only a trained policy is replaced, so choose another --out.")
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)  # The batches are small, and the simulations need the cores.
        torch.manual_seed(seed)
        envs = [
            stack.enter_context(
                closing(SchedulingEnv(scenario, reward=settings.reward, set=changes))
            )
            for _ in range(settings.environments)
        ]
        setting = envs[0].setting
        workers, features = setting.case.deployment.slots, len(envs[0].feature_names)
        network = Scorer(workers, features, settings.hidden, shared=settings.shared)
        if origin:
            _transfer(origin, network, setting.case.features)
        about = {
            "features": setting.case.features,
            "workers": None if settings.shared else workers,
            "seconds": setting.seconds,
            "price": setting.price,
            "trained": f"trained as {agent} ({preset}, seed {seed}) on {setting.case.scenario.name}"
            f"{f', from {origin.name}' if origin else ''}, to optimise {setting.reward.goal}",
        }
        logbook = stack.enter_context(closing(_Logbook(out, network, about, steps, len(envs))))
        if steps:
            settings.learn(
                TrainingContext(network, envs, steps, seed, origin is not None, logbook.note)
            )
    return out


def _settings(agent: str, preset: str) -> Preset:
    if agent not in AGENTS:
        raise InputError(f"agent: there is no {agent!r}. {suggestion(agent, AGENTS)}")
    if preset not in AGENTS[agent]:
        raise InputError(f"preset: there is no {preset!r}. {suggestion(preset, AGENTS[agent])}")
    return AGENTS[agent][preset]


def _read(path: Path, remedy: str = "") -> Weights:
    try:
        return read_weights(str(path))
    except ValueError as error:
        raise InputError(f"{path}: {error} {remedy}".strip()) from None


def _transfer(origin: Path, network: Scorer, features: str) -> None:
    weights = _read(origin)
    if why := weights.misfit(features, network.workers):
        raise InputError(f"{origin}: does not fit: {why}")
    try:
        network.adopt(weights.arrays)
    except RuntimeError:
        raise InputError(
            f"{origin}: has other layers, as it was {weights.about['trained']}. "
            "Use the same agent and preset."
        ) from None


class _Logbook:
    """Saves the network now and then, and when closed, which Ctrl-C does too."""

    def __init__(
        self, out: Path, network: Scorer, about: dict[str, Any], steps: int, environments: int
    ) -> None:
        self._out, self._network, self._about = out, network, about
        self._steps, self._returns = 0, [0.0] * environments
        self._curve: list[dict[str, float]] = []
        self._save()
        self._bar = progress_bar()
        self._line = self._bar.add_task("Training", total=steps)
        self._bar.start()

    def note(self, reward: float, info: Info, environment: int) -> None:
        self._steps += 1
        self._returns[environment] += reward
        if metrics := info.get("metrics"):
            rates = {name: metrics[name] for name in ("success_rate", "completion_rate")}
            self._curve.append({"step": self._steps, "return": self._returns[environment], **rates})
            self._returns[environment] = 0.0
            self._bar.update(self._line, description=f"Success {rates['success_rate']:.3f}")
        if self._steps % 500 == 0:
            self._bar.update(self._line, completed=self._steps, refresh=True)
            if time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
                self._save()

    def close(self) -> None:
        self._bar.stop()
        self._save()
        if self._curve:
            figure = curve_figure(pd.DataFrame(self._curve), self._about["trained"].capitalize())
            save(figure, self._out.with_suffix(".curve.svg"))

    def _save(self) -> None:
        weights = Weights(self._about | {"steps": self._steps}, self._network.export())
        with replacing(self._out) as draft, draft.open("wb") as file:
            weights.write(file)
        if self._curve:
            with replacing(self._out.with_suffix(".curve.csv")) as draft:
                pd.DataFrame(self._curve).to_csv(draft, index=False)
        self._saved_at = time.monotonic()
