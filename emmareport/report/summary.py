"""The verdicts as plain text, as Markdown, and as a draft email."""

import re
from datetime import datetime
from email.header import Header
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime

from emmareport.report.sections import common
from emmareport.report.sections.feature_scores import scoreboard
from emmareport.report.sections.findings import other_findings
from emmareport.report.style import format_cell
from emmareport.results import Results

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|$&~#@!]|:(?=\S)|(?<=www)\.")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")


def verdicts_as_text(results: Results) -> str:
    paragraphs = [
        f"{common.title(name)}: {feature.verdict.text}"
        for name, feature in results.features.items()
    ]
    paragraphs += [f"{found.headline}. {found.text}" for found in other_findings(results)]
    return "".join(f"{_one_line(paragraph)}\n\n" for paragraph in paragraphs)[:-1]


def summary_as_markdown(results: Results) -> str:
    parts = [f"# {_escape(results.title)}"]
    for name, feature in results.features.items():
        parts.append(f"## {_escape(f'{common.title(name)}: {feature.verdict.headline}')}")
        parts.append(_paragraph(feature.verdict.text))
        if feature.scores:
            table = scoreboard(results, name)
            formats = [column.format for column in table.columns]
            lines = [
                [column.title for column in table.columns],
                ["---" if kind == "text" else "---:" for kind in formats],
                *([*map(_escape, map(format_cell, row, formats))] for row in table.rows),
            ]
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    for found in other_findings(results):
        parts += [f"## {_escape(found.headline)}", _paragraph(found.text)]
    if results.notices:
        notices = "\n".join(f"- {_paragraph(notice.text)}" for notice in results.notices)
        parts += ["## What was left out or changed", notices]
    return "\n\n".join(parts) + "\n"


def draft_email(results: Results, page: bytes, file_name: str, when: datetime) -> bytes:
    """With no sender or recipient: the mail program or sendmail adds them."""
    message = MIMEMultipart(boundary="=_emmareport")  # base64 parts cannot contain it
    subject = _one_line(results.title)
    # Text that looks like an encoded header is itself encoded, so that it stays as typed.
    message["Subject"] = subject if subject.isascii() and "=?" not in subject else _encoded(subject)
    message["Date"] = format_datetime(when)
    message["X-Unsent"] = "1"  # Outlook opens such a file as a draft
    body = (
        f"{verdicts_as_text(results)}\nThe attached report has the evidence. It opens in any "
        "browser.\n"
    )
    message.attach(MIMEText(body, "plain", "utf-8"))
    attachment = MIMEText(page.decode(), "html", "utf-8")
    attachment.add_header("Content-Disposition", "attachment", filename=_one_line(file_name))
    message.attach(attachment)
    return message.as_bytes()


def _encoded(text: str) -> str:
    return Header(text, "utf-8", header_name="Subject").encode()


def _one_line(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text).strip()


def _escape(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text))


def _paragraph(text: str) -> str:
    """A name at the start must not open a list."""
    return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", _escape(text))
