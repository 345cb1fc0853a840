"""The indexes that are derived from the ledger: Chroma, Kuzu, and the banks open in this process."""
