"""The threads and the memory that a job runs on."""
