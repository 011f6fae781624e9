"""PyTorch's checkpoint format.

A checkpoint is an uncompressed zip file with one folder. `data.pkl` there is a pickle in which each storage
is the persistent id `("storage", type, key, device, element count)`, and `data/<key>` holds its bytes. Before
PyTorch 1.6 it was five pickles in a row (a magic number, a version, facts about the machine, the object, the
keys) and then each storage as a 64-bit count and its bytes.
"""
