"""Text, settings, optimisers, guards, and the resumable run."""
