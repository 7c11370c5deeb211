"""Telling a service's failure from a fault of ours. It goes by names, since some of the libraries are optional."""

SERVICES = {
    "django.db.utils.OperationalError": "The database",
    "django.db.utils.InterfaceError": "The database",
    "redis.exceptions.RedisError": "Redis",
    "botocore.exceptions.BotoCoreError": "The file storage",
    "botocore.exceptions.ClientError": "The file storage",
    "boto3.exceptions.Boto3Error": "The file storage",
}


def failed_service(error: BaseException | None) -> str | None:
    names = (f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__)
    return next((SERVICES[name] for name in names if name in SERVICES), None)
