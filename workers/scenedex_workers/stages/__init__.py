"""The stage functions. Each reads and writes storage, and knows nothing of who scheduled it."""
