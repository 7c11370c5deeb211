"""What this subject does when something happens in a lower one."""

from flawboard_site.challenges.dataset_use import DATASET_HANDLERS

HANDLERS = DATASET_HANDLERS
