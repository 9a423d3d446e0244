"""An opened source with its stores: scanning, photos as arrays, and resolved decisions."""
