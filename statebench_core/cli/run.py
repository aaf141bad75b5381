"""`statebench run` and `statebench models`."""

import shlex
import sys
from typing import Annotated

import typer
from typer import Argument, Option

from statebench_core.cli.grid_flags import DatasetFlag, GridFlags, SplitFlag, with_grid_flags
from statebench_core.cli.results import print_summary
from statebench_core.cli.terminal import printable, run_in_terminal, say, showing_status
from statebench_core.errors import WorkbenchError
from statebench_core.models.base import ModelOptions, is_algorithm
from statebench_core.runs.lookup import DEFAULT_MODEL, find_model, list_offered, suggested_models
from statebench_core.runs.plan import make_plan
from statebench_core.runs.runner import Job
from statebench_core.store.database import StoreFault
from statebench_core.store.store import Store

BaseUrlFlag = Annotated[str | None, Option(help="The address of a server/ or ollama/ model.")]


@with_grid_flags
def run(
    *,
    model: Annotated[str, Argument(help="PROVIDER/ID. `statebench models` suggests some.")] = DEFAULT_MODEL,
    grid: GridFlags,
    dataset: DatasetFlag = None,
    split: SplitFlag = None,
    mode: Annotated[
        str | None, Option(help="generate, choice or likelihood. Default: likelihood for hf/, else generate.")
    ] = None,
    base_url: BaseUrlFlag = None,
    concurrency: Annotated[
        int | None, Option(help="Calls at once. Default: 8 for providers, 4 for server/, else 1.")
    ] = None,
    effort: Annotated[str | None, Option(help="Reasoning effort to request.")] = None,
    max_output_tokens: Annotated[int | None, Option(help="Reasoning included. Default: 32,000 where it fits.")] = None,
    context_window: Annotated[int | None, Option(help="The window, where the server does not say.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds for one call. Default: 1,800.")] = None,
    no_chat: Annotated[bool, Option("--no-chat", help="Treat an hf/ chat model as a base model.")] = False,
    repeats: Annotated[int, Option(help="Ask each prompt this many times.")] = 1,
    budget: Annotated[float | None, Option(help="The most to spend, in US dollars.")] = None,
    price: Annotated[str | None, Option(metavar="IN,OUT", help="Dollars per million input and output tokens.")] = None,
    name: Annotated[str | None, Option(help="A name for the run.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan and its cost, and stop.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before a paid run.")] = False,
) -> None:
    """Put problems to a model. Replies are saved as they arrive, and a rerun does only what is missing."""
    prompts, store = grid.prompts(dataset, split), Store()
    options = ModelOptions(
        base_url=base_url,
        effort=effort,
        max_output_tokens=max_output_tokens,
        context_window=context_window,
        timeout=timeout,
        chat=not no_chat,
    )
    with showing_status("Getting ready") as channel:
        plan = make_plan(
            find_model(model, options),
            prompts,
            store,
            mode=mode,
            repeats=repeats,
            price=_price(price),
            channel=channel,
        )
    job = Job(
        plan,
        store,
        budget=budget,
        concurrency=concurrency,
        name=name,
        command=shlex.join(["statebench", *sys.argv[1:]]),
    )
    if dry_run:
        print(printable(repr(plan)))
        return
    say(repr(plan))
    if plan.needs_consent and not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise WorkbenchError("This run may cost money, and there is no terminal to ask on. Add --yes to go ahead.")
        typer.confirm("Go ahead?", abort=True, err=True)
    try:
        run_in_terminal(job)
    finally:
        try:
            if job.done:
                print_summary(store, plan.run_id)
        except StoreFault:
            # The run's own account of a failed store says more than a second error would.
            if not job.failure:
                raise


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        input_price, output_price = map(float, text.split(","))
    except ValueError:
        raise WorkbenchError("--price takes dollars per million input and output tokens, as in 2,10.") from None
    return input_price, output_price


def models(
    provider: Annotated[str | None, Argument(help="openai, anthropic, google, server or ollama.")] = None,
    base_url: BaseUrlFlag = None,
) -> None:
    """List what a provider's key or a server offers. With no provider, suggest some models."""
    for name in list_offered(provider, ModelOptions(base_url=base_url)) if provider else suggested_models():
        print(printable(name) + "  (an algorithm, not a language model)" * is_algorithm(name))
