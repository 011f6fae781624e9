"""Builds, serves and checks a JupyterLite site in which PyTorch code trains on the tab's GPU."""
