"""Turn one recording of a robot into a dataset of simulated demonstrations."""
