from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.scopes import ChallengeScope, PhaseScope, organizer
from flawboard_site.lasting.archive.crawling import Archive
from flawboard_site.lasting.archive.zipping import zipped
from flawboard_site.lasting.scopes import EntryScope, FrozenBoardScope, FrozenOverallScope, origin_of
from flawboard_site.lasting.selectors.overall import OverallRecord, overall_record_of
from flawboard_site.lasting.selectors.records import BoardRecord, EntryRecord, board_record_of, record_of
from flawboard_site.lasting.serializers import (
    BenchmarkInput,
    EntryRecordSerializer,
    FrozenBoardSerializer,
    FrozenOverallSerializer,
    OpenedBenchmarkSerializer,
    PageQuery,
    PermanentPhaseSerializer,
)
from flawboard_site.lasting.services import benchmark
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone

ZIP = "application/zip"


@action("POST", allow=organizer, gives=OpenedBenchmarkSerializer, status=201)
def open_benchmark(scope: ChallengeScope, data: BenchmarkInput) -> list[Phase]:
    """Keep the challenge open as a benchmark.

    Each track whose labels are hidden gets a permanent phase on the same images, beside its frozen final board. New
    entries are ranked on the public part only. The labels cannot be released until you close that phase.
    """
    return benchmark.open_benchmark(scope.challenge, data, scope.viewer)


@action("POST", allow=organizer, gives=PermanentPhaseSerializer)
def close_benchmark(scope: PhaseScope) -> Phase:
    """Close a permanent phase.

    It takes no more entries and its board is frozen. Its labels can then be released. This cannot be undone, and the
    track cannot get another permanent phase. To stop entries for a while, pause the phase instead.
    """
    return benchmark.close_benchmark(scope.phase, actor=scope.user)


@action("GET", allow=anyone, gives=EntryRecordSerializer)
def get_entry_record(scope: EntryScope) -> EntryRecord:
    """Get the results of an entry that has stood on a board, with what each was scored on, and its BibTeX."""
    return record_of(scope.entry, scope.viewer)


@action("GET", allow=anyone, gives=FrozenBoardSerializer)
def get_frozen_board(scope: FrozenBoardScope, data: PageQuery) -> BoardRecord:
    """Get one edition of a phase's final board, with its BibTeX. The first is number 1."""
    return board_record_of(scope.board, scope.viewer, data.page, data.page_size)


@action("GET", allow=anyone, gives=FrozenOverallSerializer)
def get_frozen_overall(scope: FrozenOverallScope, data: PageQuery) -> OverallRecord:
    """Get one edition of the challenge's final overall board, with its BibTeX. The first is number 1."""
    return overall_record_of(scope.board, data.page, data.page_size)


@action("GET", allow=organizer, media=ZIP)
def download_archive(scope: ChallengeScope) -> HttpResponseBase:
    """Download a public challenge's pages as a static site. It holds only what a visitor sees."""
    archive = Archive(scope.challenge, origin_of(scope))
    disposition = content_disposition_header(True, f"{scope.challenge.slug}-archive.zip")
    return StreamingHttpResponse(zipped(archive.files()), ZIP, headers={"Content-Disposition": disposition})
