"""Models behind an API, one file each. A provider states only how it differs from `base`."""
