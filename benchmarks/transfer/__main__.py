"""python -m benchmarks.transfer OUT"""

import cyclopts

from benchmarks.transfer.experiment import main

if __name__ == "__main__":
    cyclopts.run(main)
