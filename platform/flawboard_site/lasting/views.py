from django.http import HttpResponseBase
from django.urls import reverse

from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.scopes import ChallengeScope, PhaseScope, organizer
from flawboard_site.lasting import api, badges
from flawboard_site.lasting.citations import cite_board, cite_overall, cite_result
from flawboard_site.lasting.scopes import EntryScope, FrozenBoardScope, FrozenOverallScope, origin_of
from flawboard_site.lasting.selectors.benchmark import finals_to_continue, opening_obstacle, outlooks_of
from flawboard_site.lasting.selectors.overall import overall_record_of
from flawboard_site.lasting.selectors.records import Validity, board_record_of, record_of
from flawboard_site.lasting.serializers import BenchmarkInput, PageQuery
from flawboard_site.submissions.timing import timing_of
from flawboard_site.web.errors import Missing
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.inputs import given
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, read_query
from flawboard_site.winners.selectors import overall_awards


def _choice(scope: ChallengeScope) -> Context:
    outlooks = outlooks_of(scope.challenge)
    obstacle = opening_obstacle(scope.challenge, outlooks, scope.viewer)
    return {"outlooks": outlooks, "finals": finals_to_continue(outlooks), "obstacle": obstacle}


@page("lasting/benchmark.html", allow=organizer)
def benchmark(scope: ChallengeScope) -> Context:
    return _choice(scope)


class OpenBenchmarkView(ActionFormView[ChallengeScope, list[Phase]]):
    action = api.open_benchmark
    template_name = "lasting/open.html"
    button = "Keep it open"

    def get_initial(self) -> Context:
        return given(BenchmarkInput())

    def get_context_data(self) -> Context:
        return _choice(self.scope)

    def get_success_message(self, result: list[Phase]) -> str:
        return f"A permanent phase is open in {', '.join(phase.track.title for phase in result)}."

    def get_success_url(self, result: list[Phase]) -> str:
        return reverse("benchmark", args=[self.scope.challenge.slug])


class CloseBenchmarkView(ActionFormView[PhaseScope, Phase]):
    action = api.close_benchmark
    button = "Close for good"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.track.title}

    def get_success_message(self, result: Phase) -> str:
        return f"The permanent phase of {result.track.title} is closed, and its board is frozen."

    def get_success_url(self, result: Phase) -> str:
        return reverse("benchmark", args=[self.scope.challenge.slug])


@page("lasting/entry.html", allow=anyone)
def entry_record(scope: EntryScope) -> Context:
    record = record_of(scope.entry, scope.viewer)
    origin = origin_of(scope)
    return {
        "record": record,
        "entry": scope.entry,
        "results": [(result, cite_result(record, result, origin)) for result in reversed(record.results)],
        "timing": timing_of(scope.entry, scope.track, scope.viewer),
    }


@page("lasting/badge.svg", allow=anyone)
def entry_badge(scope: EntryScope) -> HttpResponseBase:
    record = record_of(scope.entry, scope.viewer)
    if record.validity != Validity.STANDS:
        return badges.of_void_entry(scope.challenge.title, record.validity)
    for result in record.results:
        if result.number == scope.kwargs["result"]:
            return badges.of_result(result)
    raise Missing(f"This entry has no result {scope.kwargs['result']}.")


@page("lasting/frozen_board.html", allow=anyone)
def frozen_board(scope: FrozenBoardScope) -> Context:
    query = read_query(scope, PageQuery)
    record = board_record_of(scope.board, scope.viewer, query.page, query.page_size)
    return {
        "record": record,
        "board": scope.board,
        "page": record.page,
        "citation": cite_board(scope.board, origin_of(scope)),
        "badge_address": reverse("frozen_board_badge", args=scope.board.url_arguments),
    }


@page("lasting/badge.svg", allow=anyone)
def frozen_board_badge(scope: FrozenBoardScope) -> HttpResponseBase:
    return badges.of_board(scope.board)


@page("lasting/frozen_overall.html", allow=anyone)
def frozen_overall(scope: FrozenOverallScope) -> Context:
    query = read_query(scope, PageQuery)
    record = overall_record_of(scope.board, query.page, query.page_size)
    return {
        "record": record,
        "board": scope.board,
        "page": record.page,
        "awards": overall_awards(scope.challenge, [column.board.phase for column in record.columns]),
        "citation": cite_overall(scope.board, origin_of(scope)),
        "badge_address": reverse("frozen_overall_badge", args=[scope.challenge.slug, scope.board.edition]),
    }


@page("lasting/badge.svg", allow=anyone)
def frozen_overall_badge(scope: FrozenOverallScope) -> HttpResponseBase:
    return badges.of_overall(scope.board)
