"""What organizers ask of the winning teams, and the awards that they give."""
