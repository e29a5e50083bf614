"""python -m benchmarks.transfer OUT"""

import cyclopts

from benchmarks.transfer.experiment import main

if __name__ == "__main__":
    cyclopts.App(default_command=main, default_parameter=cyclopts.Parameter(negative=()))()
