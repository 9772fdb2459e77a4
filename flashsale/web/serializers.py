"""Serializers that refuse what DRF would pass over or guess at."""

import copy
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from rest_framework import serializers
from rest_framework.request import Request

M = TypeVar("M", bound=models.Model)


def parse_query(
    parameters: type[serializers.Serializer[Any]], request: Request, *others: str
) -> dict[str, Any]:
    """The query string's values. `others` are parameters that something else reads."""
    query = parameters(data=request.query_params)
    _refuse_unknown(query, *others)
    query.is_valid(raise_exception=True)
    return dict(query.validated_data)


def _refuse_unknown(serializer: serializers.Serializer[Any], *others: str) -> None:
    # A misspelt name must not quietly make a sale with no limit, or list everybody's orders.
    if unknown := serializer.initial_data.keys() - {*serializer.fields, *others}:
        raise serializers.ValidationError(dict.fromkeys(sorted(unknown), "There is no such field."))


class StrictSerializer(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        _refuse_unknown(self)
        return values


class MomentField(serializers.DateTimeField):
    """RFC 3339. A time with no offset could be meant in the sale's zone or in the server's."""

    def enforce_timezone(self, value: datetime) -> datetime:
        if value.tzinfo is None:
            raise serializers.ValidationError("Give the offset too, as in 2030-05-01T10:00:00Z.")
        return value.astimezone(UTC)

    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = super().to_internal_value(value)
        except OverflowError:
            moment = None
        # Room is left for any time zone, and for any hold that is added to it.
        if moment is None or not 1970 <= moment.year <= 9998:
            raise serializers.ValidationError("The year must be from 1970 to 9998.")
        return moment


# Applies the model's own rules, and saves only the fields that were sent. (Said in a comment, as
# the OpenAPI document would show a docstring for every subclass.)
class StrictModelSerializer(serializers.ModelSerializer[M]):
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.DateTimeField: MomentField,
    }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        _refuse_unknown(self)
        model: Any = self.Meta.model
        draft: Any = copy.copy(self.instance) or model()
        for field, value in attrs.items():
            setattr(draft, field, value)
        try:
            draft.clean()
            draft.validate_constraints()
        except ValidationError as error:
            raise serializers.ValidationError(serializers.as_serializer_error(error)) from None
        return attrs

    def save(self, **kwargs: Any) -> M:
        try:
            with transaction.atomic():
                return super().save(**kwargs)
        except (IntegrityError, ValidationError):
            # It was valid a moment ago. Asked again, the rules say what has changed meanwhile.
            self.run_validation(self.initial_data)
            raise

    def update(self, instance: M, validated_data: dict[str, Any]) -> M:
        # Not every field, so that a pause made meanwhile is not undone.
        for field, value in validated_data.items():
            setattr(instance, field, value)
        if validated_data:
            instance.save(update_fields=validated_data)
        return instance
