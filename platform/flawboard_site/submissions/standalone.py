"""The report as one self-contained page, from the site's own templates but without a site."""

from django.template import Context, Engine

from flawboard_eval.reports.details import details_of
from flawboard_eval.reports.layout import layout_of
from flawboard_eval.reports.slices import sheet_of
from flawboard_eval.reports.tables import tables_of
from flawboard_eval.scoring.evaluation import Truth
from flawboard_eval.scoring.report import Report
from flawboard_site import PACKAGE, TEMPLATE_FOLDER


def report_page(report: Report, truth: Truth, title: str) -> str:
    declared = truth.task.metrics(truth.dataset.subsets, truth.options.worst_slice)
    shown = [declared[key] for key in truth.task.default_columns(truth.dataset.subsets)]
    details = details_of(report)
    engine = Engine(dirs=[str(TEMPLATE_FOLDER)], builtins=["flawboard_site.web.templatetags"])
    values = {
        "title": title,
        "task": truth.task,
        "results": {"all": report},
        "metrics": list(declared.values()),
        "lead": truth.task.default_metric,
        "report": report,
        "layout": layout_of(details, tables_of(details, truth.task, shown, report.subsets)),
        "sheet": sheet_of(report.slicing, declared),
        "styles": (PACKAGE / "static/flawboard/site.css").read_text(encoding="utf-8"),
        "script": (PACKAGE / "static/flawboard/trade-off.js").read_text(encoding="utf-8"),
    }
    return engine.get_template("submissions/standalone.html").render(Context(values, use_l10n=False, use_tz=False))
