from django.dispatch import Signal

# Sent inside the transaction that erases a buyer's personal data, before their orders lose their
# name, so that every app can erase what it keeps. It has `buyer` (as in `Order.buyer`) and
# `order_ids`.
erasing_buyer = Signal()

# Sent when Stripe has named the card that paid for an `order`, which changes nothing in that order.
card_learnt = Signal()
