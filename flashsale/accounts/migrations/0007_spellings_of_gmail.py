"""Every spelling of a Gmail address opens the oldest account that it already has.

Further accounts of the same mailbox keep their keys, so each is still opened by its own spelling.
"""

from django.db import migrations
from django.db.migrations.state import StateApps
from django.db.models import Q

from flashsale.accounts.mailboxes import mailbox_key, person_of


def give_keys(apps: StateApps, schema_editor: object) -> None:
    shoppers = apps.get_model("accounts", "Shopper").objects
    of_gmail = shoppers.filter(
        Q(email__endswith="@gmail.com") | Q(email__endswith="@googlemail.com")
    )
    rows = list(of_gmail.order_by("id").values_list("id", "email", "mailbox_key"))
    taken = {key for _, _, key in rows}
    for pk, email, key in rows:
        common_key = mailbox_key(person_of(email))
        # With another key, staff have changed the address, and nobody has proved it.
        if key == mailbox_key(email) and common_key not in taken:
            taken.add(common_key)
            if not shoppers.filter(mailbox_key=common_key).exists():
                shoppers.filter(pk=pk).update(mailbox_key=common_key)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0006_one_person_one_chance")]

    operations = [migrations.RunPython(give_keys)]
