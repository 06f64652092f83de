"""`calibrate` where wall time is mostly noise."""

from tests.slow import slow_calibrate_measures
from tests.support import posix_only, python


@posix_only
class Waiting(slow_calibrate_measures.Fixing):
    def test_spoiled_work_is_noticed_although_waiting_hides_it(self):
        wait = "import random, time; time.sleep(random.choice([0, 0.2]))"
        script = 'sh src/work.sh 2>/dev/null; exec "$@"'
        files = {"src/work.sh": "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"}
        argv = ["sh", "-c", script, "sh", *python("-c", wait)]
        terms = {"argv": argv, "metric": {"measure": "wall_seconds"}, "min_relative_gain": 0.9}
        self.assertNotIn("unnoticed_by", self.fix(files, **terms)[0])
