"""`python -m borch_notebook`"""

from .cli import main

main()
