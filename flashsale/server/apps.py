from django.apps import AppConfig


class ServerConfig(AppConfig):
    name = "flashsale.server"

    def ready(self) -> None:
        """What is wired in every process. What only a worker needs is in `wiring`."""
        from inventory.invitations import erase_invitations
        from orders.models import forget_guests
        from orders.notifications.outbox import erase_messages
        from orders.payments.models import erase_payers
        from orders.review import grouping
        from orders.signals import card_learnt, erasing_buyer
        from sequencer.models import discard_parked_orders

        for erase in (
            erase_invitations,
            forget_guests,
            erase_messages,
            erase_payers,
            discard_parked_orders,
        ):
            erasing_buyer.connect(erase)
        erasing_buyer.connect(grouping.forget_buyer)
        card_learnt.connect(grouping.note_card)
