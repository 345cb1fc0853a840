"""Management by noun: one small class for each managed thing."""
