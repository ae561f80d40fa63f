"""When reports run, and who is told."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from ..fields import Duration, Lower, Strings
from ..findings import Severity
from ..times import MINUTE
from .base import Section, Tables


def _cron(expression: str) -> str:
    from croniter import CroniterError, croniter  # slow to import

    try:
        croniter(expression).get_next()
    except (CroniterError, ValueError):
        raise ValueError(
            f"{expression[:40]!r} is not a cron expression that ever comes due; 7:00 daily is '0 7 * * *'"
        ) from None
    return " ".join(expression.split())


def _crons(expressions: list[str]) -> list[str]:
    return [_cron(expression) for expression in expressions if expression.strip()]


def _zone(name: str | None) -> str | None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return name and ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{(name or '')[:40]!r} is not a time zone; write it like Europe/Paris") from None


def _urls(urls: list[str]) -> list[str]:
    if not all("://" in url for url in urls):
        raise ValueError("each is an Apprise URL, such as mailto://… or slack://…")
    return urls


Zone = Annotated[str | None, AfterValidator(_zone)]
Urls = Annotated[Strings, AfterValidator(_urls)]


class ScheduleConfig(Section):
    """A named schedule."""

    name: str = Field(
        min_length=1, description="Its runs follow on from each other for as long as this stays."
    )
    cron: Annotated[str, AfterValidator(_cron)] = Field(description="When it runs.")
    timezone: Zone = Field(default=None, description="By default, `reports.timezone`.")
    repo: str | None = Field(default=None, description="Only this repository.")
    notify: Urls | None = Field(default=None, description="Apprise URLs. By default, `reports.notify`.")


class ReportsConfig(Section):
    """When reports run, and who is told."""

    schedule: Annotated[Strings, AfterValidator(_crons)] = Field(
        default=["0 7 * * *"], description="One cron expression, or several. `[]` turns them off."
    )
    schedules: Tables[ScheduleConfig] = Field(
        default=[], description="Named schedules. They replace the default."
    )
    timezone: Zone = Field(
        default=None, description="For schedules and the times shown. By default, this machine's."
    )
    notify: Urls = Field(default=[], description="Apprise URLs that are sent each report and each notice.")
    notify_people: dict[str, Urls] = Field(
        default={},
        description="By a person's name: Apprise URLs that are sent the notices about their own sessions.",
    )
    notices: bool = Field(default=True, description="Send grave alerts at once, besides the reports.")
    notice_severity: Annotated[Severity, Lower] = Field(
        default="high", description="The least that is sent at once."
    )
    notice_interval: Duration = Field(
        default=5 * MINUTE, description="Alerts within it fold into the next notice."
    )
    keep: int = Field(default=200, ge=1, description="How many runs keep their files.")
    console_url: str | None = Field(
        default=None,
        pattern=r"^https?://[^\s\"'<>]+$",
        description="The console's address, to name in what is sent.",
    )

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [schedule.name for schedule in self.schedules]
        if len(set(names)) < len(names):
            raise ValueError("two schedules have the same name")
        return self

    def all_schedules(self) -> list[ScheduleConfig]:
        """With the defaults filled in. A plain one is named by its place, so an edit leaves no gap."""
        plain = self.schedule if "schedule" in self.model_fields_set or not self.schedules else []
        names = ["default", *(f"default-{number}" for number in range(2, len(plain) + 1))]
        unnamed = [
            ScheduleConfig.model_construct(name=name, cron=cron)
            for name, cron in zip(names, plain, strict=False)
        ]
        return [
            one.model_copy(
                update={
                    "timezone": one.timezone or self.timezone,
                    "notify": self.notify if one.notify is None else one.notify,
                }
            )
            for one in [*unnamed, *self.schedules]
        ]
