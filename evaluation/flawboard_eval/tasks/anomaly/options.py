"""What an anomaly track may set."""

from flawboard_eval.scoring.options import EscapeTarget, Options


class AnomalyOptions(Options, frozen=True):
    escape_target: EscapeTarget = 0.01
