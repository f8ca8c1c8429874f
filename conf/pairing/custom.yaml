# Your own files: pairing.large.train, .dev and .test (or .file, to have it split), and the same for small.
name: custom
