"""A fog on real nodes. Each node hosts instances, and the cloud's also runs the placer."""
