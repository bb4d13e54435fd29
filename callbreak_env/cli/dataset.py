"""`callbreak dataset`."""

from typing import Annotated

from typer import Argument, Option

from callbreak_env.cli.progress import progress_bar
from callbreak_env.integrations.datasets import MATCHES, reference_dataset
from callbreak_env.render.text import printable


def command(
    name: Annotated[str, Argument(help="Whose play it holds: random, normal, hard-v1, or a mix of those.")],
    matches: Annotated[int, Option(help="Make only the first so many, under another id.")] = MATCHES,
) -> None:
    """Make a reference data set for offline RL, from a fixed seed, in Minari's folder.

    Example: callbreak dataset hard-v1
    """
    with progress_bar() as bar:
        stages = {stage: bar.add_task(stage, total=matches) for stage in ("Playing", "Writing")}
        dataset = reference_dataset(
            name, matches=matches, progress=lambda stage, done: bar.update(stages[stage], completed=done)
        )
    about, folder = dataset.storage.metadata, printable(str(dataset.storage.data_path.parent))
    print(f"{dataset.id}: {len(dataset):,} episodes, {dataset.total_steps:,} steps, digest {about['digest']}")
    print(f"It takes {about['dataset_size']} MB, in {folder}")
