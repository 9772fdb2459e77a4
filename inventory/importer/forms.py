from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from inventory.importer.choices import ANSWERS, Choices, Question
from inventory.importer.columns import ROLES, Columns
from inventory.importer.files import MAX_FILE_BYTES, too_large
from inventory.importer.plan import Plan

# Before a header in a column's field, so that "no column" differs from "as recognised".
CHOSEN = "="


class ModeForm(forms.Form):
    mode = forms.ChoiceField(
        label=_("The quantities are"),
        choices={
            "total": _("The totals offered in this sale"),
            "add": _("To be added to what is there"),
        },
        initial="total",
        widget=widgets.UnfoldAdminRadioSelectWidget,
    )


class UploadForm(ModeForm):
    file = forms.FileField(label=_("File"), widget=widgets.UnfoldAdminFileFieldWidget)
    field_order = ["file"]

    def clean_file(self) -> "UploadedFile[bytes]":
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MAX_FILE_BYTES:
            raise forms.ValidationError(too_large())
        return file


def choices_from(data: Mapping[str, Any]) -> Choices:
    """What a `PreviewForm` has sent. Which fields it has is known only once the file is read."""
    columns = {role: data[role].removeprefix(CHOSEN) for role in ROLES if data.get(role)}
    answers = {key: data.get(key, "") for key in ANSWERS}
    return Choices(add=data.get("mode") == "add", columns=columns, **answers)


class PreviewForm(ModeForm):
    note = forms.CharField(
        label=_("Why"),
        help_text=_("For the ledger."),
        required=False,
        max_length=400,
        widget=widgets.UnfoldAdminTextInputWidget,
    )

    def __init__(self, plan: Plan, data: Mapping[str, Any]) -> None:
        super().__init__(initial=dict(data.items()))
        self._questions = plan.remarks.questions
        if plan.columns:
            self.fields |= {role: _column_field(role, plan.columns) for role in ROLES}
        for key, question in self._questions.items():
            self.fields[key] = _question_field(question)
            self.initial[key] = plan.remarks.answers.get(key)

    def question_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self._questions]

    def column_fields(self) -> list[forms.BoundField]:
        return [self[role] for role in ROLES if role in self.fields and role not in self._questions]


def _column_field(role: str, columns: Columns) -> forms.Field:
    recognised = ", ".join(columns.taken_for(role)) or _("None found")
    first = _("Find it by its name") if role in columns.chosen else recognised
    others = {CHOSEN + header: header for header in columns.headers}
    return forms.ChoiceField(
        label=ROLES[role],
        choices={"": first, CHOSEN: _("No column"), _("Another column"): others},
        required=False,
        widget=widgets.UnfoldAdminSelectWidget,
    )


def _question_field(question: Question) -> forms.Field:
    prefix = CHOSEN if question.key in ROLES else ""
    return forms.ChoiceField(
        label=question.text,
        choices={prefix + answer: text for answer, text in question.answers.items()},
        required=False,
        widget=widgets.UnfoldAdminRadioSelectWidget,
    )
