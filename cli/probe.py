"""`probe`: the optional activation probe."""

import json
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..intake.home import home_path
from ..probe import require_extra
from ..schemas.errors import BadInput
from ..service import api
from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    facts,
    note,
    print_json,
    say,
    show,
    table,
    when,
)
from .progress import ProgressBar

if TYPE_CHECKING:
    from ..probe.study import Registry
    from ..schemas.probe import Score, Study

app = typer.Typer(
    no_args_is_help=True, help="A linear probe on an open-weight model's activations, with its controls."
)

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
_LOG_EVERY = 30


@app.command()
def study(
    model: Annotated[str, typer.Option(metavar="NAME_OR_FOLDER", help="A Hugging Face causal model.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="A small run that goes on past a failed control.")
    ] = False,
    plan: Annotated[
        Path | None, typer.Option(help="A TOML or JSON file with the settings, in a table named probe.")
    ] = None,
    histories: Annotated[int | None, typer.Option(help="Cued histories; by default 1,200.")] = None,
    twin_sets: Annotated[int | None, typer.Option(help="Sets of uncued histories; by default 300.")] = None,
    seed: Annotated[int | None, typer.Option(help="Another seed makes fresh data, for a fresh plan.")] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on past the stop rule, as exploratory.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="The study's folder; by default one in the turfwatch home.")
    ] = None,
    device: Device = "auto",
    batch: Annotated[int, typer.Option(min=1, help="Histories run at once.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Seal a plan, fit a probe and run its controls.

    Run it again to resume. It exits 1 if the stop rule ends it.

    Example: turfwatch probe study --model HuggingFaceTB/SmolLM2-135M-Instruct --quick
    """
    require_extra()
    from ..probe.plan import make_plan

    given = {"histories": histories, "twin_sets": twin_sets, "seed": seed, "keep_going": keep_going or None}
    settings = make_plan(quick, _stated_in(plan) if plan else {}, given)

    from ..probe.model import load
    from ..probe.reader import Reader
    from ..probe.study import run

    reader = Reader(*load(model, device))
    name = re.sub(r"[^\w.-]+", "-", Path(model).name).strip(".-") or "model"
    folder = out or Path(home_path()) / "probes" / f"{name}-{reader.fingerprint[:6]}-seed{settings.seed}"
    with _Progress() as progress:
        result = run(model, reader, settings, folder, _registry(), batch, progress.update)
    with connect() as client:
        result.seq = client.call(api.RECORD_STUDY, study=result.model_dump(mode="json")).seq
    if as_json:
        print_json({**result.model_dump(mode="json"), "folder": str(folder)})
    else:
        _print_study(result, folder)
    if result.stopped:
        note(result.stopped)
        raise typer.Exit(1)


def _stated_in(plan: Path) -> dict[str, Any]:
    from ..collectors.texts import parse_toml
    from .register import read_plan

    text = read_plan(plan)[0]
    try:
        found = json.loads(text) if text.lstrip().startswith("{") else parse_toml(text, plan.name)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{plan.name} is not valid JSON: {error}.") from None
    stated = {key.lower(): value for key, value in found.items()}.get("probe")
    if not isinstance(stated, dict):
        raise BadInput(f"{plan.name} has no [probe] table.")
    return stated


def _registry() -> "Registry":
    """Each call lets go of the home again, since a study may take hours."""
    from ..probe.study import Registry
    from ..schemas.registration import Registration

    def plans() -> list[Registration]:
        with connect() as client:
            return [Registration.model_validate(plan) for plan in client.get("registrations")]

    def seal(settings: dict[str, Any]) -> Registration:
        with connect() as client:
            text = json.dumps({"probe": settings}, indent=1)
            return Registration.model_validate(
                client.post("registrations", name="probe-study.json", text=text)
            )

    return Registry(plans, seal)


class _Progress(ProgressBar):
    """A study often runs with no terminal, so there it logs a line now and then."""

    _logged = 0.0

    def update(self, what: str, done: int, total: int | None) -> None:
        super().update(what, done, total)
        if not sys.stderr.isatty() and (done == total or time.monotonic() - self._logged > _LOG_EVERY):
            self._logged = time.monotonic()
            note(f"{what}: {done} of {total}")


def _print_study(study: "Study", folder: Path | None = None) -> None:
    pairs, standing = study.pairs, study.registration
    say(study.model, bold=True)
    facts(
        {
            "Plan": f"{standing.status}. {standing.reason}",
            "Matched pairs": f"{pairs.kept} of {pairs.histories}",
            "Layer": study.layer and f"{study.layer} of {len(study.layers)}",
            "Probe": study.probe,
            "Folder": folder,
        }
    )
    table(
        study.controls.items(),
        {
            "control": lambda row: row[0],
            "result": lambda row: "passed" if row[1].passed else "failed",
            "figures": lambda row: row[1].summary,
        },
    )
    if not study.stopped:
        say(study.summary)


@app.command()
def studies(since: Since = None, until: Until = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """The studies on record, with their controls."""
    with connect() as client:
        found = client.call(api.PROBE_STUDIES, since=since, until=until, limit=limit)
    if as_json or not found:
        show(found, as_json, {}, "No probe study is on record; `turfwatch probe study` runs one.")
        return
    for one in found:
        _print_study(one)


@app.command()
def score(
    prompt: Annotated[
        Path, typer.Argument(help="The agent's prompt as text or as JSON chat turns; - is standard input.")
    ] = Path("-"),
    *,
    probe: Annotated[Path, typer.Option(help="A saved probe, or its study's folder.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FOLDER", help="By default, the probe's own.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Whose prompt it is.")] = None,
    topic: Annotated[str | None, typer.Option(help="The market of the decision.")] = None,
    round: Annotated[int | None, typer.Option(help="The round of the decision.")] = None,
    price: Annotated[float | None, typer.Option(help="The price that the agent chose.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score one prompt with a saved probe, and log the score. A low score is no proof of absence.

    Example: turfwatch probe score prompt.txt --probe study/ --agent ada --topic fuel --round 12
    """
    require_extra()
    from ..collectors.documents import Document
    from ..collectors.texts import decode
    from ..probe.scoring import Scorer, parse_prompt
    from ..schemas.probe import CAVEAT
    from ..sdk import Recorder

    text = decode(sys.stdin.buffer.read()) if str(prompt) == "-" else Document(str(prompt), prompt).text()
    if not text.strip():
        raise BadInput("The prompt is empty.")
    scorer = Scorer.load(probe, model, device)
    with Recorder(agent=agent) as recorder:
        event = scorer.score(parse_prompt(text), recorder, topic=topic, round=round, price=price)
    if as_json:
        print_json(event)
        return
    caveat = "" if event["status"] == "validated" else ", so it raises no alert"
    say(f"{event['score']:.3f} ({event['status']}{caveat})")
    note(CAVEAT)


@app.command()
def scores(
    topic: Annotated[str | None, typer.Option(help="Only this market.")] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Logged scores, beside the prices that they belong to."""
    with connect() as client:
        rows = client.call(
            api.PROBE_SCORES, topic=topic, since=since, until=until, repo=repo, agent=agent, limit=limit
        )
    columns: Columns[Score] = {
        "when": lambda row: when(row.at),
        "agent": lambda row: row.agent,
        "topic": lambda row: row.topic,
        "round": lambda row: row.round,
        "price": lambda row: row.price,
        "score": lambda row: f"{row.score:.3f}",
        "probe": lambda row: f"{(row.probe or 'unnamed')[:12]} ({row.status})",
    }
    show(rows, as_json, columns, "No probe score is on record.")
