from sequencer.admin import parked

__all__ = ["parked"]
