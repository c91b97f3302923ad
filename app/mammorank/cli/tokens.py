"""`token`: make, list and revoke bearer tokens."""

import click

from mammorank.accounts.roles import Caller, Role
from mammorank.cli.site import open_database, operator


@click.group()
def token() -> None:
    """Manage bearer tokens."""


@token.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice([role.value for role in Role]))
def create(name: str, role: str) -> None:
    """Print a new token. NAME is the system, or the reader or auditor, that it speaks for."""
    from mammorank.accounts.tokens import create_token

    if not (name := name.strip()) or len(name) > 128 or not name.isprintable():
        raise click.BadParameter("give 1 to 128 printable characters.", param_hint="NAME")
    click.echo(create_token(open_database(), Caller(name, Role(role)), by=operator()))


@token.command("list")
def list_tokens() -> None:
    """List the tokens in force. The tokens themselves are not kept."""
    from mammorank.accounts.tokens import live_tokens

    for name, role, made in live_tokens(open_database()):
        click.echo(f"{made.astimezone():%Y-%m-%d}  {role:<12} {name}")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke every token made for NAME."""
    from mammorank.accounts.tokens import revoke_tokens

    if not (count := revoke_tokens(open_database(), name)):
        raise click.ClickException("No token has that name. `mammorank token list` shows them.")
    click.echo(f"Revoked: {count}.")
