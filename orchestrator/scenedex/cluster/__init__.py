"""Running on Celery and Redis: the runner, the worker, detached jobs, Flower and a one-machine cluster."""
