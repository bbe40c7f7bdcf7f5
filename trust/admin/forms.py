"""The form behind every admin page that edits a row."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from trust import jsondata
from trust.admin.fields import SuggestingInput
from trust.configuration import configuration_of
from trust.models import Configured, Member, Workspace

SEEN = "_seen"


class WorkspaceForm(forms.ModelForm):
    """Its row belongs to the editor's workspace before validation starts, so clashes are errors on the form."""

    member: Member  # whoever is editing; the admin sets it for each request

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.workspace: Workspace = self.member.workspace
        self.adding: bool = self.instance._state.adding
        if self.adding:
            self.instance.workspace = self.workspace
        stored = isinstance(self.instance, Configured) and not self.adding
        self.seen = jsondata.digest(self.instance.configuration()) if stored else f"in-{self.workspace.pk}"

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.data.get(SEEN, self.seen) != self.seen:
            switched = f"You have switched to {self.workspace} since you opened this. Save again to add it there."
            changed = "This was changed after you opened it. Look at it in another tab, or save again to overwrite it."
            raise ValidationError(switched if self.adding else changed)
        for name, text in self.cleaned_data.items():
            # A browser changes line ends and the form trims them. Neither is an edit, which `apply` would then keep.
            if isinstance(text, str) and isinstance(before := self.initial.get(name, ""), str):
                typed = text.replace("\r\n", "\n")
                self.cleaned_data[name] = before if typed == before.strip() else typed
        return self.cleaned_data

    def _get_validation_exclusions(self) -> set[str]:
        return super()._get_validation_exclusions() - {"workspace"}  # type: ignore[misc]

    def add_error(self, field: str | None, error: Any) -> None:
        """The model validates every column. Show each fault once, even where the form has no such field."""
        if not hasattr(error, "error_dict"):
            super().add_error(field, error)
            return
        for name, faults in error.error_dict.items():
            if name == NON_FIELD_ERRORS:
                super().add_error(
                    None, [message.removeprefix("body: ") for message in ValidationError(faults).messages]
                )
            elif (shown := self.field_for(name)) not in self.fields:
                super().add_error(None, [f"{name}: {message}" for message in ValidationError(faults).messages])
            elif shown not in self.errors:
                super().add_error(shown, faults)

    def field_for(self, column: str) -> str:
        """The field under which to show a column's faults."""
        return column

    def suggest(self, name: str, options: Iterable[str]) -> None:
        """Offer values for a text field, which still takes any other."""
        if name in self.fields:
            self.fields[name].widget = SuggestingInput(options, attrs=self.fields[name].widget.attrs)

    def suggest_agents(self, name: str) -> None:
        agents = configuration_of(self.workspace).agents.values()
        self.suggest(name, (agent.slug for agent in agents if not agent.ended))
