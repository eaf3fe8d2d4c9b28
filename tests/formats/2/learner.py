import watsapi


class Waits(watsapi.Learner):
    def observe(self, task, worker):
        return [worker.expected_wait, worker.runtime(task)]

    def reward(self, task, worker, outcome):
        return -outcome.response_time
