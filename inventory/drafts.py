"""Deleting a sale that was never published."""

from django.db import transaction
from django.db.models import ProtectedError

from flashsale.db.bulk import delete_rows
from flashsale.db.pacing import turns
from inventory.changes import CHUNK_LINES
from inventory.invitations import delete_invitations
from inventory.models import LedgerEntry, Product, Sale, Stock, Variant


def delete_draft(sale: Sale) -> None:
    """In pieces, since `delete()` would make a query for each variant in one long transaction."""
    if not sale.published_at:
        delete_invitations(sale.invitations.all())
    for _ in turns():
        with transaction.atomic():
            locked = Sale.objects.select_for_update().get(pk=sale.pk)
            if locked.published_at:
                raise ProtectedError("What was once published is archived, not deleted.", {sale})
            if variants := list(sale.variants.values_list("pk", flat=True)[:CHUNK_LINES]):
                LedgerEntry.objects.filter(variant__id__among=variants).delete()
                Stock.objects.filter(variant__id__among=variants).delete()
                delete_rows(Variant, variants)
            elif products := list(sale.products.values_list("pk", flat=True)[:CHUNK_LINES]):
                Product.objects.filter(id__among=products).delete()
            else:
                locked.delete()
                return
