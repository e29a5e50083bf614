import subprocess
import sys

SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
from datafarm.grounding.segmenter import load_segmenter
with ThreadPoolExecutor(2) as pool:
    one, other = pool.map(lambda _: load_segmenter(), range(2))
print(one is other)
"""


def test_two_threads_that_ask_for_the_model_at_once_share_one():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).strip() == "True"
