"""What `torch.onnx.export` runs. It is a package of its own so that only a session that exports has to fetch it.

The model's Python runs on tensors that have shapes and no values (`tracer`), at several sizes of each dynamic axis at
once (`probes`). Each op that it calls adds nodes to a graph (`rules`), which is then written out (`encoding`).
"""
