"""What workers run: vision, labelling and geometry, and the stages that apply them to batches."""
