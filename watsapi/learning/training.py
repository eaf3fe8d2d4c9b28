"""Train an agent: set up its context, show progress, and keep a checkpoint and a learning curve."""

import time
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
from watsapi.learning.environment import Info
from watsapi.learning.mixing import Mix
from watsapi.learning.network import Arrays, Scorer
from watsapi.learning.rewards import REWARDS
from watsapi.trained.weights import Weights, read_weights

AGENTS = dqn.AGENTS | ppo.AGENTS
CHECKPOINT_EVERY_S = 20.0
_STATE = "training."


def run_training(
    mix: Mix,
    agent: str,
    out: Path,
    preset: str,
    seed: int,
    steps: int | None,
    origin: Path | None,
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
        earlier = _read(origin) if origin else None
        envs = mix.open(settings, earlier, stack)
        setting = envs[0].setting
        workers = max(env.setting.case.deployment.slots for env in envs)
        shape = workers, len(envs[0].feature_names), settings.hidden
        network = Scorer(*shape, shared=settings.shared, holds=settings.holds)
        state = _transfer(origin, earlier, network, setting.case.features) if earlier else {}
        names = " and ".join(dict.fromkeys(env.setting.case.scenario.name for env in envs))
        about = {
            "features": setting.case.features,
            "workers": None if settings.shared else workers,
            "seconds": setting.seconds,
            "price": setting.price,
            "draws": settings.draws,
            "trained": f"trained as {agent} ({preset}, seed {seed}) on {names}"
            f"{f', from {origin.name}' if origin else ''}, "
            f"to optimise {REWARDS[settings.reward].goal}",
        }
        logbook = _Logbook(out, network, state, about, steps, len(envs))
        stack.enter_context(closing(logbook))
        if steps:
            is_transfer = origin is not None
            settings.learn(
                TrainingContext(network, envs, steps, seed, is_transfer, logbook.note, state)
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


def _transfer(origin: Path | None, weights: Weights, network: Scorer, features: str) -> Arrays:
    """Give the network an earlier one's weights, and return the rest of that training's state."""
    if why := weights.misfit(features, network.workers):
        raise InputError(f"{origin}: does not fit: {why}")
    layers = dict(weights.arrays)
    state = {n.removeprefix(_STATE): layers.pop(n) for n in weights.arrays if n.startswith(_STATE)}
    try:
        network.adopt(layers)
    except RuntimeError:
        raise InputError(
            f"{origin}: has other layers, as it was {weights.about['trained']}. "
            "Use the same agent and preset."
        ) from None
    return state


class _Logbook:
    """Saves the network now and then, and when closed, which Ctrl-C does too."""

    def __init__(
        self,
        out: Path,
        network: Scorer,
        state: Arrays,
        about: dict[str, Any],
        steps: int,
        environments: int,
    ) -> None:
        self._out, self._network, self._state, self._about = out, network, state, about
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
        state = {_STATE + name: values for name, values in self._state.items()}
        weights = Weights(self._about | {"steps": self._steps}, self._network.export() | state)
        with replacing(self._out) as draft, draft.open("wb") as file:
            weights.write(file)
        if self._curve:
            with replacing(self._out.with_suffix(".curve.csv")) as draft:
                pd.DataFrame(self._curve).to_csv(draft, index=False)
        self._saved_at = time.monotonic()
