"""What each process keeps in memory, and the versions in Redis that say when it is stale."""
