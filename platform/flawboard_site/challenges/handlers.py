"""What this subject does when something happens in a lower one."""

from flawboard_site.challenges.dataset_use import WITHDRAWAL_HANDLERS

HANDLERS = WITHDRAWAL_HANDLERS
