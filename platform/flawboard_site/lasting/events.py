from flawboard_site.challenges.models import Phase
from flawboard_site.events.types import EventType
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall

BENCHMARK_OPENED = EventType[Phase]("benchmark.opened", "Keep a track open as a lasting benchmark")
BENCHMARK_CLOSED = EventType[Phase]("benchmark.closed", "Close a permanent phase")
BOARD_FROZEN = EventType[FrozenBoard | FrozenOverall](
    "board.frozen", "Freeze an edition of a final board", audited=False
)
