"""TensorBoard is a server that reads log files, and a tab can run no server."""

raise ImportError(
    "torch.utils.tensorboard cannot work in a browser tab: TensorBoard is a separate server process. "
    "Collect the values in a list, and print or plot them."
)
