"""Times scanpaint through Python, the window and the command line, with its peers in the same run.

python tests/benchmarks [TOPIC ...] [--millions 0.1 10 100] [--seed N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from surveys import Survey
from timing import in_own_process, run_topic

sys.path.append(str(Path(__file__).parents[1]))
ONCE, EACH_SIZE = (
    ("startup", "frame", "training"),
    ("raster", "library", "window", "commands", "memory", "cluster", "gpu"),
)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(ONCE + EACH_SIZE))
    parser.add_argument("--millions", nargs="+", type=float, default=[0.1, 10, 100], help="of points")
    parser.add_argument("--seed", type=int, default=0, help="another one turns and shifts the street")
    parser.add_argument("--folder", type=Path, help="keeps the surveys for the next run")
    options = parser.parse_args()
    topics = options.topics or ONCE + EACH_SIZE
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [(topic, 1.0) for topic in topics if topic in ONCE]
        jobs += [(topic, millions) for millions in options.millions for topic in topics if topic not in ONCE]
        for topic, millions in jobs:
            survey = Survey(options.folder or Path(scratch), round(millions * 1e6), options.seed)
            in_own_process(survey.write)
            print(f"\n{topic}, {millions:g} M points", flush=True)
            in_own_process(run_topic, topic, survey)
