"""The command. An error that the user can act on becomes one message."""

import sys
from collections.abc import Callable
from typing import Any, get_args

import click
from click.core import ParameterSource

import emmareport
from emmareport.messages import BuildError, InputError
from emmareport.options import Device, Metric, Options, Probe, Scale, Skip


def _option(*names: str, metavar: str | None = None, **settings: Any) -> Callable[[Any], Any]:
    """An option whose default is the one in `Options`."""
    default = getattr(Options, names[-1][2:].replace("-", "_"), None)
    if default not in (None, ()):
        settings |= {"default": str(default), "show_default": True}
    return click.option(*names, metavar=metavar, **settings)


def _choice(literal: Any) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(emmareport.__version__, prog_name="emmareport")
def main() -> None:
    """Compare protein embedding spaces in one self-contained HTML report."""


@main.command()
@click.argument("sequences", required=False)
@_option("-a", "--annotations", metavar="TABLE", help="CSV, TSV or xlsx, a row per sample.")
@_option("--id-column", metavar="COLUMN", help="Default: the column that matches the IDs best.")
@_option("-f", "--feature", metavar="COLUMN", multiple=True, help="Default: up to eight usable.")
@_option("--numeric", metavar="COLUMN", multiple=True, help="A column of measurements.")
@_option("--categorical", metavar="COLUMN", multiple=True, help="A column of classes.")
@_option("--multi", metavar="COLUMN", multiple=True, help='Several labels a cell, split at ";".')
@_option("--group-by", metavar="COLUMN", help="Families of relatives. Default: from the sequences.")
@_option(
    "-m",
    "--model",
    metavar="NAME",
    multiple=True,
    help="A listed name, Hub id, folder, NAME@LAYER or A+B. Default: esm2-8m and esm2-35m.",
)
@_option("-e", "--embeddings", metavar="NAME=PATH", multiple=True, help="Precomputed vectors.")
@_option("--kmer-vectors", metavar="NAME=PATH", multiple=True, help="A table such as ProtVec.")
@_option("-k", "--neighbors", metavar="N", type=int, help="Default: from the class sizes.")
@_option("--metric", type=_choice(Metric))
@_option("--scale", type=_choice(Scale), help="Applied before the metric.")
@_option("--low-overlap", metavar="SHARE", type=float, help="Neighbourhoods differ below this.")
@_option("--probe", type=_choice(Probe), help="lstm adds the Align-gram paper's network (slow).")
@_option("--skip", type=_choice(Skip), multiple=True, help="Leave this work out.")
@_option("-o", "--output", metavar="FILE", help="The report.")
@_option("--store", metavar="DIR", help="Default: emmareport-store beside the report.")
@_option("--export", metavar="DIR", help="Also write numbers, tables, figures and vectors.")
@_option("--eml", metavar="FILE", help="Also write a draft email with the report attached.")
@_option("--title", metavar="TEXT")
@_option("--seed", metavar="N", type=int)
@_option("--device", type=_choice(Device))
@_option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@_option("--config", metavar="FILE.toml", help="Options from a file. Those typed here win.")
@click.option("-q", "--quiet", is_flag=True, help="Show only verdicts and errors.")
@click.pass_context
def build(context: click.Context, /, **options: Any) -> None:
    """Embed SEQUENCES (FASTA), compare the spaces and write the report.

    Options that name a column, model, vectors or work to skip can be repeated.
    """
    from emmareport.config import resolve_options

    typed = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    try:
        resolved = resolve_options(typed)
        from emmareport.pipeline import run

        results = run(resolved)
    except (InputError, BuildError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    from emmareport.report.summary import verdicts_as_text

    text = f"{verdicts_as_text(results)}\nReport: {resolved.output}"
    click.echo(text.encode(sys.stdout.encoding or "utf-8", "replace"))


@main.command()
def models() -> None:
    """List the models that -m accepts."""
    from emmareport.embedding.catalog import describe_models

    click.echo(describe_models())
