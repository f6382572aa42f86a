"""The workloads as other frameworks run them. From bench/, time one with `python -m peers.torch_step gpt-tiny`."""
