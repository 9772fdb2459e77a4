import shlex
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from inventory.changes import CHUNK_LINES, wait_for
from inventory.importer.choices import ANSWERS, Choices, Question, UnreadableFile
from inventory.importer.columns import ROLES
from inventory.importer.plan import Plan, make_plan
from inventory.models import Sale, StockChange

WAIT_SECONDS = 600
ROWS_SHOWN = 30


def column_choice(argument: str) -> tuple[str, str]:
    role, equals, header = argument.partition("=")
    if not equals or role not in ROLES:
        raise ArgumentTypeError(f"write ROLE=HEADER, where ROLE is one of {', '.join(ROLES)}")
    return role, header


class Command(BaseCommand):
    help = "Load a CSV, TSV, XLSX, XLS or ODS file into a sale's stock, whole or not at all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path)
        add("--sale", required=True, metavar="SLUG")
        add("--add", action="store_true", help="add the quantities, instead of setting totals")
        add("--dry-run", action="store_true", help="show what would change, and change nothing")
        add(
            "--column",
            action="append",
            default=[],
            type=column_choice,
            metavar="ROLE=HEADER",
            help=f"the column for one of {', '.join(ROLES)}; no header for none",
        )
        add("--sheet", default="", help="the sheet of a workbook")
        add("--encoding", default="", help="for text that is not in Unicode, such as cp1251")
        add("--decimal", default="", choices=["point", "comma"], help="the mark before decimals")
        add("--location", default="", help="whose stock to take, or 'all' to add them up")
        add("--repeats", default="", choices=["sum", "last"], help="for a SKU in several rows")

    def handle(self, *args: Any, file: Path, sale: str, **options: Any) -> None:
        self.rows_shown = None if options["verbosity"] > 1 else ROWS_SHOWN
        plan = self.read(file, sale, options)
        self.describe(plan)
        if not plan.is_sound:
            problems = [*self.some(plan.faults), *map(_as_options, plan.remarks.unanswered)]
            raise CommandError("\n".join(["Nothing was loaded.", *problems]))
        if options["dry_run"]:
            self.stdout.write("This was a dry run: nothing was changed.")
        elif not plan.lines:
            self.stdout.write("There is nothing to change.")
        else:
            self.follow(plan.apply(by="load_stock", note=file.name))

    def read(self, path: Path, slug: str, options: dict[str, Any]) -> Plan:
        if not (sale := Sale.objects.filter(slug=slug).first()):
            raise CommandError(f"There is no sale {slug!r}.")
        answers = {key: options[key] for key in ANSWERS}
        choices = Choices(options["add"], dict(options["column"]), **answers)
        try:
            with path.open("rb") as file:
                return make_plan(sale, file, choices)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}.") from None
        except UnreadableFile as error:
            raise CommandError(error) from None

    def describe(self, plan: Plan) -> None:
        write = self.stdout.write
        for role, title in ROLES.items():
            if plan.columns and (headers := plan.columns.taken_for(role)):
                write(f"{title}: {', '.join(headers)}")
        if not plan.is_sound:
            return
        for kind, outcomes in (("New", plan.new), ("Changed", plan.changed)):
            if outcomes:
                write(f"\n{kind} (SKU | product | label | price | total):")
                write("\n".join(self.some([" | ".join(o.cells()[1:]) for o in outcomes])))
        if plan.skipped:
            write("\nSkipped:")
            write(
                "\n".join(self.some([f"Row {n}, {what}: {why}" for n, what, why in plan.skipped]))
            )
        write(
            f"\n{len(plan.new):,} new, {len(plan.changed):,} changed, "
            f"{len(plan.unchanged):,} unchanged, {len(plan.skipped):,} skipped; "
            f"{plan.units:,} units in all."
        )
        for note in plan.remarks.notes:
            write(note, self.style.WARNING)

    def some(self, items: Sequence[object]) -> list[str]:
        shown = [f"  {item}" for item in items[: self.rows_shown]]
        left = len(items) - len(shown)
        return [*shown, f"  and {left:,} more (-v 2 shows all)"] if left else shown

    def follow(self, stock_change: StockChange) -> None:
        reported = 0

        def report(stock_change: StockChange) -> None:
            nonlocal reported
            step = max(stock_change.line_count // 10, CHUNK_LINES)
            if stock_change.lines_applied - reported >= step:
                reported = stock_change.lines_applied
                self.stdout.write(f"{reported:,} of {stock_change.line_count:,} applied")
                self.stdout.flush()

        self.stdout.flush()
        if not wait_for(stock_change, timeout_seconds=WAIT_SECONDS, on_progress=report):
            self.stdout.write(
                f"{stock_change} is queued. It is applied as soon as a sequencer runs."
            )
        elif stock_change.status == StockChange.Status.REFUSED:
            errors = self.some(
                [f"{error['sku']}: {error['detail']}" for error in stock_change.errors]
            )
            raise CommandError("\n".join(["Nothing was loaded.", *errors]))
        else:
            self.stdout.write(f"{stock_change} is applied.", self.style.SUCCESS)


def _as_options(question: Question) -> str:
    option = f"--column {question.key}=" if question.key in ROLES else f"--{question.key} "
    answers = (
        f"    {option}{shlex.quote(answer)}" + (f"    {text}" if text != answer else "")
        for answer, text in question.answers.items()
    )
    return "\n".join([f"  {question.text}", *answers])
