"""`mammorank` in this process."""

from click.testing import CliRunner

from mammorank.cli import main


def mammorank(*arguments):
    """What it printed."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def complaint(*arguments):
    """Why it stopped."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0, result.stdout
    return result.stderr
