#!/usr/bin/env python
"""Django's commands, on the data folder that FLAWBOARD_DATA names."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flawboard_site.settings")
    execute_from_command_line()
