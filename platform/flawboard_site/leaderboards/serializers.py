from datetime import UTC

from rest_framework import serializers

from flawboard_eval.reports.suspects import Doubt
from flawboard_site.challenges.serializers import MetricSerializer, ReportedSerializer
from flawboard_site.datasets.serializers.images import ImageSerializer
from flawboard_site.submissions.serializers.reports import MarkedImageSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer


class BoardRowSerializer(OutputSerializer):
    rank = serializers.IntegerField(allow_null=True, help_text="Null in a sealed challenge, or with `unranked_for`.")
    team = serializers.CharField(source="submission.team.name")
    score = serializers.FloatField(allow_null=True)
    interval = fields.interval()
    mean_rank = serializers.FloatField(allow_null=True, help_text="Where the track ranks by that of several metrics.")
    metrics = fields.figures()
    rank_range = serializers.ListField(
        child=serializers.IntegerField(),
        allow_null=True,
        help_text="The best and worst rank that the evidence allows, each at 95%.",
    )
    tied_with_leader = serializers.BooleanField(
        allow_null=True, help_text="No team is really ahead, so the range starts at 1. True for the leader."
    )
    seeds = serializers.ListField(
        child=serializers.FloatField(allow_null=True), help_text="On a data-generation track, each run's score."
    )
    awards = serializers.ListField(child=serializers.CharField(), help_text="Only on a published final board.")
    baseline = serializers.BooleanField(source="submission.team.baseline")
    simulated = serializers.BooleanField(source="submission.team.simulated")
    verified = serializers.BooleanField(source="submission.verified")
    reproduced_within = serializers.FloatField(
        source="submission.reproduced_within", allow_null=True, help_text="Set if its model, run here, scored alike."
    )
    latency_ms = serializers.FloatField(
        source="timing.latency_ms", allow_null=True, help_text="A model's median. Teams get two significant digits."
    )
    latency_p95_ms = serializers.FloatField(source="timing.latency_p95_ms", allow_null=True)
    memory_mb = serializers.FloatField(source="timing.memory_mb", allow_null=True, help_text="A model's peak.")
    hardware = serializers.CharField(
        source="timing.hardware", allow_null=True, help_text="Compare latencies only where this is the same."
    )
    unranked_for = serializers.CharField(help_text="Says so if it is over the latency limit. Such rows come last.")
    mine = serializers.BooleanField()
    public_rank = serializers.IntegerField(allow_null=True, help_text="On the private board.")
    move = serializers.IntegerField(allow_null=True, help_text="Places gained from the public board.")
    submission = serializers.IntegerField(source="submission.pk")
    submitted_at = serializers.DateTimeField(source="submission.received_at")
    method = serializers.CharField(source="submission.method")
    paper_url = serializers.CharField(source="submission.paper_url")
    code_url = serializers.CharField(source="submission.code_url")
    outside_data = serializers.CharField(source="submission.outside_data")
    parameters = serializers.IntegerField(source="submission.parameters", allow_null=True)
    milliseconds = serializers.FloatField(source="submission.milliseconds", allow_null=True)


class BoardSerializer(OutputSerializer):
    phase = serializers.CharField(source="phase.slug")
    part = serializers.CharField()
    open_labels = serializers.CharField(help_text="Says so if the split's labels are open. Else empty.")
    withholding = serializers.CharField(help_text="As for the phase.")
    columns = MetricSerializer(many=True, help_text="The ranking metric comes first.")
    count = serializers.IntegerField()
    page = serializers.IntegerField()
    pages = serializers.IntegerField()
    results = BoardRowSerializer(many=True, source="rows")
    mine = BoardRowSerializer(allow_null=True)
    reported = ReportedSerializer(
        many=True, source="phase.track.reported", help_text="Figures from papers, never ranked."
    )


class RecordSerializer(OutputSerializer):
    at = serializers.DateTimeField(default_timezone=UTC)
    team = serializers.CharField()
    score = serializers.FloatField()


class CostSerializer(OutputSerializer):
    team = serializers.CharField()
    method = serializers.CharField()
    parameters = serializers.IntegerField(allow_null=True)
    milliseconds = serializers.FloatField(allow_null=True)
    trained_on = serializers.CharField()
    settings = serializers.DictField(child=serializers.CharField())
    score = serializers.FloatField()
    interval = fields.interval()


class SweepPointSerializer(OutputSerializer):
    value = serializers.CharField(help_text="Of the setting.")
    score = serializers.FloatField()
    interval = fields.interval()


class SweepLineSerializer(OutputSerializer):
    team = serializers.CharField()
    method = serializers.CharField()
    points = SweepPointSerializer(many=True)


class SweepSerializer(OutputSerializer):
    setting = serializers.CharField()
    lines = SweepLineSerializer(many=True)


class TradeOffSerializer(OutputSerializer):
    team = serializers.CharField()
    method = serializers.CharField()
    score = serializers.FloatField()
    interval = fields.interval()
    latency_ms = serializers.FloatField(help_text="To two significant digits.")
    hardware = serializers.CharField()
    too_slow = serializers.BooleanField(help_text="Its 95th percentile is over the track's limit.")
    best = serializers.BooleanField(
        help_text="It is within the limit and better than guessing, and no such model on like hardware is as good in "
        "both figures and better in one."
    )


class InsightsSerializer(OutputSerializer):
    trade_offs = TradeOffSerializer(many=True, help_text="The models that the site has timed, the fastest first.")
    records = RecordSerializer(many=True, help_text="Each entry that set a new best.")
    costs = CostSerializer(many=True, help_text="Standing entries that state their size or speed, the best first.")
    sweeps = SweepSerializer(many=True)


class TransferCellSerializer(OutputSerializer):
    score = serializers.FloatField(allow_null=True)
    in_domain = serializers.BooleanField()
    drop = serializers.FloatField(allow_null=True, help_text="From the score of the same training on its own dataset.")


class TransferRowSerializer(OutputSerializer):
    trained_on = serializers.CharField()
    variant = serializers.CharField(help_text="What sets it apart from other trainings on that dataset.")
    cells = TransferCellSerializer(many=True)


class TransferMatrixSerializer(OutputSerializer):
    team = serializers.CharField()
    method = serializers.CharField()
    metric = serializers.CharField()
    columns = serializers.ListField(child=serializers.CharField())
    rows = TransferRowSerializer(many=True)


class TransferSerializer(OutputSerializer):
    matrices = TransferMatrixSerializer(many=True, source="*")


class ComparisonSideSerializer(OutputSerializer):
    id = serializers.IntegerField()
    team = serializers.CharField()
    method = serializers.CharField()
    score = serializers.FloatField()
    interval = fields.interval()


class ClassComparisonSerializer(OutputSerializer):
    name = serializers.CharField()
    scores = serializers.ListField(child=serializers.FloatField())
    difference = serializers.FloatField(source="paired.value")
    interval = fields.interval(source="paired.interval")
    real = serializers.BooleanField(source="paired.real")


class SliceComparisonSerializer(OutputSerializer):
    column = serializers.CharField(source="slice.column")
    value = serializers.CharField(source="slice.value")
    images = serializers.IntegerField(source="slice.images")
    defective = serializers.IntegerField(source="slice.defective")
    scores = serializers.ListField(child=serializers.FloatField())
    difference = serializers.FloatField(source="paired.value")
    interval = fields.interval(source="paired.interval")
    real = serializers.BooleanField(help_text="Allowing for all the slices that are compared.")


class ComparisonSerializer(OutputSerializer):
    metric = serializers.CharField()
    sides = ComparisonSideSerializer(many=True)
    difference = serializers.FloatField()
    interval = fields.interval()
    real = serializers.BooleanField(help_text="Whether the 95% interval leaves out zero.")
    better = serializers.IntegerField(allow_null=True)
    class_metric = serializers.CharField(allow_null=True)
    classes = ClassComparisonSerializer(many=True)
    slice_metric = serializers.CharField(source="slice_metric.key", allow_null=True)
    slices = SliceComparisonSerializer(many=True)
    images = serializers.ListField(child=MarkedImageSerializer(many=True))


class SuspectSerializer(OutputSerializer):
    image = ImageSerializer()
    doubt = fields.Choice([doubt.value for doubt in Doubt])
    missed = serializers.BooleanField(help_text="Whether `doubt` is `missed`.")
    label = serializers.CharField()  # type: ignore[assignment]
    agreed_label = serializers.CharField(help_text="The class that the teams give a label of the wrong class.")
    box = fields.interval()
    teams = serializers.IntegerField()


class SuspectsSerializer(OutputSerializer):
    teams = serializers.IntegerField()
    suspects = SuspectSerializer(many=True)
