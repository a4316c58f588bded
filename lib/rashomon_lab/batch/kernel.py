"""The Jupyter kernel of a batch run: `python -m rashomon_lab.batch.kernel RUNNER_PID ...`.

ipykernel's own watch on its parent starts too late to notice a runner that is killed at once.
"""

import sys

from rashomon_lab._support.lifeline import die_with

if __name__ == "__main__":
    die_with(int(sys.argv.pop(1)))

    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance()
