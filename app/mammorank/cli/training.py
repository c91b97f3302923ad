"""`train` and `evaluate`, which need the `train` extra."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from mammorank.cli.site import FILE, FOLDER

_data = click.option("--data", required=True, type=FOLDER, help="A CBIS-DDSM folder.")
_not_tissue = click.option(
    "--not-tissue",
    type=FOLDER,
    multiple=True,
    help="A folder of PNG or JPEG images that the model's guard should refuse.",
)


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"This command needs the train extra ({error.name} is missing). "
            'In a checkout, run: pip install -c constraints.txt -e ".[train]"'
        ) from None


@click.command()
@click.argument("config", type=FILE)
@_data
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="For the checkpoint and the bundle.  [default: runs/NAME]",
)
@_not_tissue
def train(config: Path, data: Path, out: Path | None, not_tissue: Sequence[Path]) -> None:
    """Train a model and write its bundle. Run it again to resume."""
    with _needing_the_extra():
        from mammorank_training.config import read_config
        from mammorank_training.pipeline import make_bundle
    from rich.console import Console

    from mammorank.settings import read_settings

    recipe, console = read_config(config), Console(stderr=True, markup=False, soft_wrap=True)
    folder = out or Path("runs", recipe.name)
    device = read_settings().device
    click.echo(
        make_bundle(recipe, data, folder, not_tissue=not_tissue, device=device, console=console)
    )


@click.command()
@_data
@click.option("--model", type=FOLDER, help="A bundle.  [default: the one that is served]")
@click.option(
    "--split",
    type=click.Choice(["validation", "test"]),
    default="validation",
    show_default=True,
    help="Keep the test set for a model that is ready to release.",
)
@click.option(
    "--card",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also run the stress tests, and write a model card into this folder.",
)
@_not_tissue
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def evaluate(
    data: Path,
    model: Path | None,
    split: str,
    card: Path | None,
    not_tissue: Sequence[Path],
    as_json: bool,
) -> None:
    """Score a bundle through the serving code."""
    with _needing_the_extra():
        from mammorank_training.evaluation.card import headline_table, write_card
        from mammorank_training.evaluation.trial import Trial
    from mammorank.datasets.cbis import Split, read_cbis
    from mammorank.scoring.model import Model
    from mammorank.settings import read_settings

    settings = read_settings()
    trial = Trial(Model(model or settings.model, settings.device), read_cbis(data), Split(split))
    click.echo(json.dumps(trial.figures(), indent=2) if as_json else headline_table(trial))
    if card:
        write_card(trial, card, not_tissue)
