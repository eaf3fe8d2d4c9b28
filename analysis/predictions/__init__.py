"""How far to trust a calibrated simulation, before the real run is made."""
