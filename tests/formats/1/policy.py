from watsapi import Policy


class ById(Policy):
    def choose(self, task, workers):
        return workers[task.id % len(workers)]
