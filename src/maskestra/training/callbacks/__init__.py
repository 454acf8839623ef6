"""What happens around the training steps: averaging, stopping, saving and showing progress."""
