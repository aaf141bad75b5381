"""Task files that let lm-evaluation-harness run a built dataset."""
