"""Train PPO on our own observation and reward, and run it in both worlds. It needs torch."""

import sys

import watsapi


class Prompt(watsapi.Learner):
    def observe(self, task, worker):
        return [10 * worker.expected_wait, 10 * worker.runtime(task)]

    def reward(self, task, worker, outcome):
        return -10 * outcome.response_time if outcome.completed else -10


scenario = {
    "name": "three-boards",
    "sites": [{"name": "lab", "latency": "1ms", "bandwidth": "100Mbps"}],
    "nodes": [{"name": "board", "count": 3, "speed": ["10Mf", "20Mf", "40Mf"]}],
    "workload": {"count": 100, "flops": "1Mf", "arrival": "poisson", "rate": 35},
}

if __name__ == "__main__":
    import torch  # Imported here, as nodes need only numpy.
    from stable_baselines3 import PPO

    torch.set_num_threads(1)  # The network is tiny, and the simulation needs a core.
    with watsapi.make_env(scenario, learner=Prompt) as env:
        model = PPO("MlpPolicy", env, n_steps=512, gamma=0.9, seed=1)
        env.save(model.learn(int(sys.argv[1]) if sys.argv[1:] else 20_000), "prompt.npz")

    policies = {"ppo": (Prompt, {"weights": "prompt.npz"}), "greedy": "earliest-finish"}
    options = {"policy": policies | {"turns": "round-robin"}, "seed": 1000}
    simulated = watsapi.simulate(scenario, **options)
    emulated = watsapi.validate(scenario, **options)  # Or testbed="inventory.toml".
    print(watsapi.compare(simulated, emulated).report("learning.html"))
