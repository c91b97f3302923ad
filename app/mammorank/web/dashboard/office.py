"""The pages outside the reading room: pathology, the audit, and administration."""

from typing import Annotated

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from mammorank.accounts.looks import Look, latest_looks, log_looks
from mammorank.accounts.roles import Action, Caller
from mammorank.accounts.tokens import live_tokens
from mammorank.accounts.users import all_users
from mammorank.audit.archive import kept_report, kept_reports
from mammorank.audit.render.candidates import candidate_sections
from mammorank.audit.render.outline import LIST_TITLES, first_page, subtitle
from mammorank.fields import Day
from mammorank.pacs.status import pacs_status
from mammorank.pathology.matching import State
from mammorank.pathology.settling import queue
from mammorank.reading.refreshing import refresh
from mammorank.reading.worklist import PAGE
from mammorank.web.access import Running, allowed_to
from mammorank.web.dashboard.cases import PageNumber
from mammorank.web.dashboard.pages import page

router = APIRouter()


@router.get("/results")
def results(
    request: Request,
    service: Running,
    caller: Annotated[Caller, allowed_to(Action.SETTLE, Action.IMPORT_PATHOLOGY)],
    state: State = State.WAITING,
    number: PageNumber = 1,
) -> HTMLResponse:
    found = []
    if caller.may(Action.SETTLE):
        refresh(service.database)
        found = queue(service.database, state, offset=(number - 1) * PAGE, limit=PAGE + 1)
    log_looks(
        service.database, caller, "pathology queue", [Look(r.patient_id) for r in found[:PAGE]]
    )
    return page(
        request,
        "results",
        state=state,
        results=found[:PAGE],
        number=number,
        has_more=len(found) > PAGE,
    )


@router.get("/reports")
def reports(
    request: Request,
    service: Running,
    caller: Annotated[Caller, allowed_to(Action.AUDIT)],
    as_of: Day | None = None,
    number: PageNumber = 1,
) -> HTMLResponse:
    kept = kept_reports(service.database, offset=(number - 1) * 14, limit=15)
    paging = {"kept": kept[:14], "number": number, "has_more": len(kept) > 14}
    if not (day := as_of or (kept[0].as_of if kept else None)):
        return page(request, "reports", report=None, **paging)
    report = kept_report(service.database, day)
    lists = [(LIST_TITLES[name], items[:PAGE], len(items)) for name, items in report.lists or ()]
    looks = [Look(i.patient_id, i.lesion_id or "", True) for _, items, _ in lists for i in items]
    log_looks(service.database, caller, "audit", looks)
    *sections, sign_off = first_page(report)
    return page(
        request,
        "reports",
        report=report,
        subtitle=subtitle(report),
        sections=[*sections, *candidate_sections(report.candidates), sign_off],
        lists=lists,
        **paging,
    )


@router.get("/admin", dependencies=[allowed_to(Action.ADMINISTER)])
def administration(request: Request, service: Running) -> HTMLResponse:
    return page(
        request,
        "admin",
        users=all_users(service.database),
        tokens=live_tokens(service.database),
        pacs=pacs_status(service.database, limit=10),
        settings=service.settings,
        model=service.model,
    )


@router.get("/admin/access")
def access_log(
    request: Request,
    service: Running,
    caller: Annotated[Caller, allowed_to(Action.ADMINISTER)],
    searching: bool = False,
    number: PageNumber = 1,
) -> HTMLResponse:
    sought = getattr(request.state, "search", "") if searching else ""
    looks = latest_looks(service.database, sought, offset=(number - 1) * PAGE, limit=PAGE + 1)
    log_looks(service.database, caller, "access log", [Look(sought)])
    return page(
        request,
        "access_log",
        looks=looks[:PAGE],
        sought=sought,
        number=number,
        has_more=len(looks) > PAGE,
    )
