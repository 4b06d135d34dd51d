"""What comes next: prediction, sampling and beam search."""
