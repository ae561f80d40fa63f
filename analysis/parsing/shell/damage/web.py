"""The request that a web client makes."""

import posixpath
import re
from typing import NamedTuple

from ..model import Command
from ..options import read

_CMDLETS = frozenset({"invoke-restmethod", "invoke-webrequest", "irm", "iwr"})
CLIENTS = frozenset({"curl", "wget", "http", "https", "xh", "aria2c"}) | _CMDLETS
_CURL_BODY = (
    "-d", "--data", "--data-binary", "--data-raw", "--data-ascii", "--data-urlencode", "--json", "-F", "--form",
    "--form-string", "--url-query",
)  # fmt: skip
_CURL_SIGN_IN = ("-H", "--header", "-u", "--user", "--oauth2-bearer", "-b", "--cookie", "-A", "--user-agent")
_CURL_OTHER = (
    "-T --upload-file -X --request -o --output --url -w --write-out -m --max-time --connect-timeout --retry"
    " --proto -x --proxy -E --cert --key --cacert -K --config --netrc-file -c -D -e --resolve --output-dir --aws-sigv4"
)
_CURL = "= ".join([*_CURL_BODY, *_CURL_SIGN_IN, *_CURL_OTHER.split(), ""])
_WGET = (
    "-O= --output-document= -P= --directory-prefix= -o= -T= -t= -U= --header= --post-data= --post-file="
    " --body-data= --body-file= --method= --user= --password= -d= --out="
)


class WebRequest(NamedTuple):
    url: str
    method: str
    body: list[str]
    files: list[str]
    """The files that it sends. `-` is its input."""
    sign_in: list[str]
    saved: str
    """The file that gets the answer, if that is not printed."""


def request_of(command: Command) -> WebRequest | None:
    if command.program == "curl":
        return _curl(command.args)
    if command.program in ("wget", "aria2c"):
        return _wget(command.args)
    if command.program.lower() in _CMDLETS:
        return _cmdlet(command.args)
    return _httpie(command) if command.program in CLIENTS else None


def _address(operands: list[str]) -> str:
    return next((word for word in operands if "://" in word), operands[0] if operands else "")


def _remote_name(url: str, folder: str) -> str:
    return posixpath.join(folder, url.partition("?")[0].rpartition("/")[2])


def _curl(args: list[str]) -> WebRequest:
    given = read(args, _CURL)
    url, body = _address([*given.values("--url"), *given.operands]), given.values(*_CURL_BODY)
    files = [found[1] for word in body if (found := re.match(r"(?:[\w\[\]-]*=?@|[\w-]+=<)([^;]+)", word))]
    saved = given.value("-o", "--output")
    if given.has("-O", "--remote-name"):
        saved = _remote_name(url, given.value("--output-dir"))
    files += given.values("-T", "--upload-file")
    method = given.value("-X", "--request").upper()
    return WebRequest(url, method, body, files, given.values(*_CURL_SIGN_IN), saved.removeprefix("-"))


def _wget(args: list[str]) -> WebRequest:
    given = read(args, _WGET)
    url = _address(given.operands)
    saved = given.value("-O", "--output-document", "--out")
    return WebRequest(
        url,
        given.value("--method").upper(),
        given.values("--post-data", "--body-data"),
        given.values("--post-file", "--body-file"),
        given.values("--header", "--user", "--password"),
        ""
        if saved in ("-", "/dev/stdout")
        else saved or _remote_name(url, given.value("-P", "--directory-prefix")),
    )


def _cmdlet(args: list[str]) -> WebRequest:
    spec = "-uri= -method= -body= -infile= -headers= -outfile= -contenttype= -usebasicparsing"
    given = read([word.lower() if word[:1] == "-" else word for word in args], spec)
    return WebRequest(
        given.value("-uri") or _address(given.operands),
        given.value("-method").upper(),
        given.values("-body"),
        given.values("-infile"),
        given.values("-headers"),
        given.value("-outfile"),
    )


def _httpie(command: Command) -> WebRequest:
    given = read(command.args, "-a= --auth= -A= -o= --output=")
    method = given.operands.pop(0) if re.fullmatch("[A-Z]+", given.word(0)) else ""
    url, items = given.word(0), given.operands[1:]
    headers = [item for item in items if re.match(r"[\w-]+:(?!=)", item)]
    files = [found[1] for item in items if (found := re.match(r"[\w-]*=?@(.+)", item))]
    body = [item for item in items if item not in headers]
    url = f"localhost{url}" if url[:1] == ":" else url
    return WebRequest(
        url, method, body, [*files, "-"], headers + given.values("-a", "--auth"), given.value("-o")
    )
