import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import streamopn as so
from streamopn.simulate import samples
from streamopn.sync.blas import one_thread


def threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_users_thread_count_changes_no_byte_and_is_kept():
    phases, results = samples("clusters", channels=300, sizes=[100, 60], seconds=1), []
    for count in (1, 2):
        with threadpool_limits(count):
            sync = so.SyncMatrix(300, 250)
            sync.update_many(phases)
            ours, papers = so.significant_clusters(sync), so.eigen_clusters(sync.plv)
            results.append(
                np.hstack([ours.participation, ours.chance, papers.eigenvectors.ravel()]).tobytes()
            )
            assert threads() == {count}
    assert results[0] == results[1]


def test_the_setting_comes_back_when_the_last_caller_leaves():
    with threadpool_limits(2):
        with one_thread:
            with one_thread:
                assert threads() == {1}
            assert threads() == {1}
        assert threads() == {2}
