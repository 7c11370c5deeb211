"""The decision report as one self-contained page, from the site's own templates but without a site."""

from datetime import UTC, datetime

from django.template import Context, Engine

from flawboard_eval.decisions.pictures import Pictures
from flawboard_eval.decisions.report import DecisionReport
from flawboard_eval.scoring.task import Task
from flawboard_site import PACKAGE, TEMPLATE_FOLDER

FILTERS = ["flawboard_site.web.templatetags", "flawboard_site.decisions.templatetags"]


def decision_page(report: DecisionReport, pictures: Pictures, task: Task, title: str) -> str:
    values = {
        "title": title,
        "made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "task": task,
        "report": report,
        "pictures": pictures,
        "styles": [_static("site.css"), _static("decision.css")],
        "scripts": [_static("tables.js"), _static("what-if.js")],
    }
    template = Engine(dirs=[str(TEMPLATE_FOLDER)], builtins=FILTERS).get_template("decisions/standalone.html")
    return template.render(Context(values, use_l10n=False, use_tz=False))


def _static(name: str) -> str:
    return (PACKAGE / "static/flawboard" / name).read_text(encoding="utf-8")
