"""What every part uses: threads, memory, progress, checks and C helpers."""
