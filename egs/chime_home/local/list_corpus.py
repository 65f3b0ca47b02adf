"""List the tags and official folds of CHiME-Home, as DCASE 2016 task 4 used it."""

from pathlib import Path

from corpus import audio_names, column, cross_validation, find, run, write_tables

from aedtk.console import say
from aedtk.data.events import Tags
from aedtk.errors import UserError

DEVELOPMENT = "development_chunks_refined_crossval_dcase2016.csv"
EVALUATION = "evaluation_chunks_refined.csv"
TAGS = "bcfmopv"  # S, for silence, isn't scored


def majority_vote(table: Path) -> list[str]:
    fields = dict(zip(column(table, 0, ","), column(table, 1, ","), strict=True))
    if "majorityvote" not in fields:
        raise UserError(f"{table} has no row majorityvote. Unpack the corpus again.")
    return [tag for tag in TAGS if tag in fields["majorityvote"]]


def list_corpus(corpus: Path, tables: Path) -> None:
    root = find(corpus, DEVELOPMENT)
    tags: Tags = {}

    def read_list(table: str) -> list[str]:
        chunks = column(root / table, 1, ",")
        names = audio_names((root / f"chunks/{chunk}.16kHz.wav" for chunk in chunks), corpus)
        for name, chunk in zip(names, chunks, strict=True):
            tags[name] = majority_vote(root / f"chunks/{chunk}.csv")
        return names

    development, evaluation = read_list(DEVELOPMENT), read_list(EVALUATION)
    numbers = [str(int(from_zero) + 1) for from_zero in column(root / DEVELOPMENT, 2, ",")]
    folds = cross_validation(dict(zip(development, numbers, strict=True)))
    folds["eval"] = {"train": development, "test": evaluation}
    write_tables(tables, folds, tags=tags)
    say(
        f"{len(development)} development and {len(evaluation)} evaluation chunks. "
        "The 48 kHz copies and the chunks that annotators disagree on are left out on purpose."
    )


if __name__ == "__main__":
    run(list_corpus)
