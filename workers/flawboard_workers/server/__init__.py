"""What `flawboard serve` runs: the web server, and the supervisor that keeps it and a worker going."""
