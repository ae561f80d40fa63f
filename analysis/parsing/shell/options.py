"""Reads a program's arguments as getopt and git do: bundled, abbreviated, attached or apart."""

from dataclasses import dataclass, field
from functools import cache


@dataclass(slots=True)
class Options:
    flags: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    dashes: int | None = None
    """How many operands came before `--`."""

    def has(self, *names: str) -> str | None:
        """The first of these flags that was given."""
        return next((name for name in names if name in self.flags), None)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.flags.get(name, ())]

    def value(self, *names: str) -> str:
        values = self.values(*names)
        return values[-1] if values else ""

    def word(self, index: int) -> str:
        return self.operands[index] if index < len(self.operands) else ""


@cache
def _table(spec: str) -> dict[str, str]:
    return {word.rstrip("=?"): word[-1] for word in spec.split()}


def read(args: list[str], spec: str = "", *, stop: bool = False, abbreviated: bool = False) -> Options:
    """`spec` lists flags: `-m=` takes a value, and `-S?` may have one attached. Any other flag takes none.

    With `stop`, the first operand ends the flags. With `abbreviated`, a long flag may be cut to any prefix
    that is unique in `spec`, and `--no-x` takes back an earlier `--x`.
    """
    table, found = _table(spec), Options()
    words = iter(args)
    for word in words:
        if word == "--":
            found.dashes = len(found.operands)
            found.operands += words
        elif word[:1] != "-" or word == "-":
            found.operands.append(word)
            if stop:
                found.operands += words
        elif word[1] == "-" or word.partition("=")[0] in table:
            name, equals, value = word.partition("=")
            if abbreviated:
                name = _in_full(name, table)
                found.flags.pop("--" + name[5:] if name.startswith("--no-") else "--no-" + name[2:], None)
            if not equals and table.get(name) == "=":
                value = next(words, "")
            found.flags.setdefault(name, []).append(value)
        else:
            for position, letter in enumerate(word[1:], 2):
                values, takes = found.flags.setdefault("-" + letter, []), table.get("-" + letter)
                if takes in ("=", "?"):
                    values.append(word[position:] or (next(words, "") if takes == "=" else ""))
                    break
                values.append("")
    return found


def _in_full(name: str, table: dict[str, str]) -> str:
    if name in table:
        return name
    # `--forc` could be any of three flags, each a kind of `--force`.
    candidates = sorted(known for known in table if known.startswith(name))
    return candidates[0] if candidates and candidates[-1].startswith(candidates[0]) else name
