"""Timers and transfers for s4u actors: one interface, and the backends that carry it out."""
