"""Background work. The Job row is the record of it, and a Celery message only wakes a worker."""
