"""What this subject does when something happens in a lower one."""

HANDLERS = ()
