"""What a command does before it touches a site. This module can be imported before Django is set up."""

import flawboard_site


@flawboard_site.starting_up()
def open_site() -> None:
    """Set Django up, and bring the database up to date. Commands that start together take turns."""
    flawboard_site.setup()
    from flawboard_site.operations.upgrades import migrate

    migrate()
