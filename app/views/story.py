"""One session, as a story: each prompt and what followed."""

from markupsafe import Markup

from ...schemas.times import describe, iso, parse_time
from ...schemas.wording import counted, dollars
from ...service import api
from ...service.ops.sessions import Session
from ...service.ops.story import Chapter, RoutineCall
from ...service.ops.timeline import TimelineStep
from .. import markup as m
from .. import parts
from ..charts import bars
from ..view import View, asked, asked_number
from .authority import basis, what_was_done

_CHAPTERS = 50
_STEPS = 100
_LANES = 6
_FORMS = {
    "plan": "approved a plan", "command": "ran a command", "answer": "answered", "refusal": "refused a call",
    "queued": "typed while it worked",
}  # fmt: skip
_USES = {
    "read": "read",
    "edit": "edit",
    "shell": "command",
    "spawn": "subagent",
    "message": "message",
    "other": "other call",
}


def page(view: View, session: Session) -> None:
    id = session.session
    about = [
        session.person and m.tag("b", session.person), m.agent(view, session.agent),
        m.badge("live") if session.state == "live" else None,
        session.model or session.client, session.repo, m.join([m.when(session.started_at), "to", m.when(session.last_at)]),
        counted(session.calls, "call"), dollars(session.cost) or (session.tokens and f"{session.tokens:,} tokens") or None,
        session.parent and m.join(["started by", m.session(view, session.parent, session.started_at)]),
    ]  # fmt: skip
    parts.title(
        view,
        session.title or session.agent,
        m.join(about, " · "),
        back=("All sessions", view.url("sessions")),
    )
    tabs = {
        "story": ("Story", lambda view: _story(view, session)),
        "findings": ("Findings", lambda view: _findings(view, id)),
        "steps": ("Every step", lambda view: _steps(view, session)),
    }
    parts.tabs(view, tabs, id=id)


def _story(view: View, session: Session) -> None:
    id, page = session.session, asked_number("page", 1)
    if lanes := view.get(api.SESSIONS_OVERLAPS, session=id):
        shared = len({path for lane in lanes for path in lane.shared_files})
        summary = f"{counted(len(lanes) - 1, 'other session')} worked at the same time, and shared {counted(shared, 'file')}"
        chart = bars.lanes(view, lanes[: _LANES + 1]) + m.left_out(_LANES, len(lanes) - 1, "sessions")
        m.show(m.card(m.folded(summary, chart, opened=bool(shared), key="overlaps")))
    at = parse_time(moment) if (moment := asked("at")) else None
    while True:
        chapters = view.get(
            api.SESSIONS_STORY, session=id, limit=_CHAPTERS + 1, offset=(page - 1) * _CHAPTERS
        )
        if at is None or asked("page") or len(chapters) <= _CHAPTERS or chapters[-1].at > at:
            break
        page += 1
    marked = next((one for one in reversed(chapters) if at is not None and one.at <= at), None)
    told = (_chapter(view, session, one, one is marked) for one in chapters[:_CHAPTERS])
    m.show(m.tag("ol", m.join(told, ""), "tw-story"), parts.pager(view, page, _CHAPTERS, len(chapters)))


def _chapter(view: View, session: Session, chapter: Chapter, marked: bool) -> Markup:
    said = None
    if chapter.prompt is not None:
        text = m.long_text(chapter.prompt or "The words were not kept.", 420, f"prompt {chapter.seq}")
        said = m.tag("div", text, "tw-prompt")
    uses = [counted(chapter.uses[use], noun) for use, noun in _USES.items() if use in chapter.uses]
    took = describe(chapter.last_at - chapter.at)
    routine = f"{', '.join(uses)} in {took}" + (
        f"; {chapter.failed:,} failed or refused" if chapter.failed else ""
    )
    rest = chapter.calls - len(chapter.first_calls)
    every = m.link(
        f"and {rest:,} more",
        view.url("sessions", id=session.session, tab="steps", until=iso(chapter.last_at)),
    )
    calls = m.join([*(_call(view, call) for call in chapter.first_calls), every if rest else None], "")
    lines = [
        chapter.calls and m.tag("div", m.folded(routine, calls, key=f"calls {chapter.number}"), "tw-meta"),
        chapter.files
        and m.meta(
            m.join(
                [
                    "Edited",
                    m.some(
                        [m.path(view, one, session.repo, one.rpartition("/")[2]) for one in chapter.files], 6
                    ),
                ]
            )
        ),
        *(
            _event(
                basis(one),
                m.join(
                    [
                        what_was_done(one),
                        one.authority.quote and m.dim(f"“{m.cut(one.authority.quote, 140)}”"),
                    ]
                ),
            )
            for one in chapter.actions
        ),
        *(
            _event(m.badge("commit"), m.join([m.commit(view, one.commit, one.repo), one.subject]))
            for one in chapter.commits
        ),
        chapter.findings and parts.mixed_findings(view, chapter.findings),
        chapter.reply
        and m.tag("div", m.long_text(chapter.reply, 240, f"reply {chapter.number}"), "tw-reply"),
    ]
    who = session.person if chapter.seq and not session.parent else None
    head = m.meta(
        m.when(chapter.at),
        m.join([who, _FORMS.get(chapter.form or "")]),
        chapter.seq and m.evidence(view, [chapter.seq]),
    )
    return m.tag("li", m.join([head, said, *filter(None, lines)], ""), "tw-marked" if marked else "")


def _event(badge: Markup, text: Markup) -> Markup:
    return m.tag("div", m.tag("div", badge) + m.tag("div", text), "tw-event")


def _call(view: View, call: RoutineCall) -> Markup:
    what = m.code(call.command or ", ".join(call.paths)) if call.command or call.paths else None
    outcome = m.badge(call.outcome) if call.outcome in ("failed", "denied") else None
    return m.tag(
        "div", m.join([m.link(call.tool or "call", view.url("log", seq=call.seq)), what, outcome]), "tw-call"
    )


def _findings(view: View, id: str) -> None:
    empty = "No alert, dispute or claim names this session."
    parts.paged(view, api.FINDINGS, lambda rows: parts.mixed_findings(view, rows), empty, session=id)


def _steps(view: View, session: Session) -> None:
    id = session.session
    steps = view.get(api.SESSIONS_TIMELINE, session=id, until=asked("until"), limit=_STEPS)

    def what(step: TimelineStep) -> Markup:
        text = m.cut(step.text or "", 400)
        said = text and m.tag("span", m.code(text) if step.kind in ("call", "edit") else text, "tw-long")
        return m.join(
            [
                said,
                *(m.commit(view, sha) for sha in step.commits),
                step.subagent and m.session(view, step.subagent),
            ]
        )

    columns: m.Columns[TimelineStep] = {
        "Time": lambda step: m.when(step.at, exact=True),
        "Step": lambda step: step.title,
        "What": what,
        "Outcome": lambda step: m.badge(step.outcome),
        "Evidence": lambda step: m.evidence(view, step.evidence, 1),
    }
    about = {
        "Session": m.code(id),
        "Checkout": m.code(session.worktree),
        "Team": session.team,
        "Goal": session.goal,
        "Tokens": session.tokens,
    }
    turns = [
        m.link("← Earlier steps", view.here(until=iso(steps[0].at))) if len(steps) == _STEPS else None,
        m.link("Latest steps →", view.here(until=None)) if asked("until") else None,
    ]
    m.show(m.facts(about), m.tag("div", m.join(turns), "tw-pager"), m.table(steps, columns))
