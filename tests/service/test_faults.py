from tests.faults import FaultRun
from tests.servers import Auxo


def test_no_accepted_job_is_lost_whatever_dies(tmp_path, s3):
    with Auxo(tmp_path, **s3.settings("faults")) as service:
        run = FaultRun(service, s3, seed=1)
        assert run.run(jobs=28) == []
    assert len(run.accepted) == 28
