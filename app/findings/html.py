"""Findings as HTML. Every piece of text is escaped here."""

from ..text.markup import alert, table, text
from . import Finding, readable_rows

_MAX_ROWS = 200


def summary(finding: Finding) -> str:
    return (
        f'<p class="lead">{text(finding.lead)}</p>'
        + "".join(f"<p>{text(remark)}</p>" for remark in finding.remarks if remark)
        + "".join(alert(caution, "caution") for caution in finding.cautions if caution)
    )


def tables(finding: Finding, *, opened: bool = False) -> str:
    parts = []
    for title, columns in finding.tables.items():
        headings, *rows = readable_rows(
            {name: values[: _MAX_ROWS + 1] for name, values in columns.items() if values is not None}
        )
        more = f'<p class="small">The first {_MAX_ROWS} rows. The CSV file has all.</p>' * (len(rows) > _MAX_ROWS)
        body = table(headings, rows[:_MAX_ROWS], title) + more
        parts.append(f"<details{' open' * opened}><summary>{text(title)}</summary>{body}</details>")
    return "".join(parts)
