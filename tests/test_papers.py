import pytest

from tools.papers import clusters, networks


@pytest.mark.parametrize("case", networks.CASES + clusters.CASES, ids=lambda case: case.__name__)
def test_the_papers_claims_hold(case):
    claims = list(case(range(3)))
    assert claims
    assert [claim for claim in claims if not claim.holds] == []
