"""The Celery worker, the processes that it runs jobs in, and `flawboard serve`, which keeps them all going."""
