"""One package per accelerator: a machine model, and the front ends that drive it."""
