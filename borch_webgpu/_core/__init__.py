"""The machinery that forwards Python calls to borch.ts."""
