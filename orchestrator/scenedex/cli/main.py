"""The `scenedex` command, and how its errors become exit statuses."""

import logging
import os
import signal
import sys

import click

from scenedex.cli import finding, indexing, learning, serving
from scenedex.cli.common import say
from scenedex_storage.errors import ScenedexError, UsageError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="scenedex")
def cli() -> None:
    """Find photos by what is in them and where.

    \b
      scenedex index ~/Pictures pictures.index
      scenedex search pictures.index "people near water"
      scenedex serve pictures.index

    SOURCE, INDEX, MODEL and DATASET are each a path or an s3:// URL. Exit status: 0 done, 1 error,
    2 wrong usage or query, 3 finished but some photos failed.
    """


for module in (indexing, finding, learning, serving):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        with tqdm.external_write_mode(sys.stderr):
            say(f"scenedex: {record.getMessage()}")


def main() -> None:
    """Run the command line."""
    logger = logging.getLogger("scenedex")
    logger.addHandler(_Notices())
    logger.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = cli.main(prog_name="scenedex", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except ScenedexError as error:
        say(f"scenedex: {error}")
        status = 2 if isinstance(error, UsageError) else 1
    except click.Abort:
        say("scenedex: interrupted; run the same command to go on")
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except OSError as error:
        say(f"scenedex: {error}")
        status = 1
    sys.exit(status)
