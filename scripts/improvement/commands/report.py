"""`report`: the campaign as one HTML or Markdown file."""

import os

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.state.campaign import Campaign
from improvement.state.records import distrusting
from improvement.views import output
from improvement.views.report import markdown, model, page

_FORMS = {".html": page.render, ".md": markdown.render}


def run(state: str, out: str) -> Json:
    render = _FORMS.get(os.path.splitext(out)[1].lower())
    if not render:
        raise Stop("usage", f"the ending of {out} chooses no form; end --out in .html or .md")
    campaign = Campaign(state)
    check_history(campaign, campaign.rounds(), {})
    with distrusting("rounds"):
        report = model.read(campaign)
    output.write_file(out, (part.encode() for part in render(report)), campaign.folder)
    return {"status": "ok", "out": out, "rounds": len(report.rounds), "head": report.head}
