from orders.messages import Action
from sequencer.store import loader


def test_variants_that_the_sequencer_lets_go_of_come_back_as_they_were(writer, monkeypatch):
    monkeypatch.setattr(loader, "MAX_VARIANTS_KEPT", 0)
    sale = writer.create_sale({"41": 2, "42": 1})
    winner = writer.place(sale, "42", "a")
    next_waiting = writer.place(sale, "42", "b", waitlist=True)

    outcomes = [writer.place(sale, "41", buyer).status for buyer in "cde"]
    writer.amend(winner, Action.CANCEL)

    assert outcomes == ["confirmed", "confirmed", "refused"]
    assert writer.read(next_waiting).status == "confirmed"
    assert writer.counts(sale, "42") == (0, 0, 1)
