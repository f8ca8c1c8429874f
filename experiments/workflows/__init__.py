"""Commands' logic that spans several runs or files: searches, reruns, packaging and corrections."""
