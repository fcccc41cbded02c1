import pytest

from graphclust.experiments.fit.console import Console
from graphclust.experiments.search.spec import make_study_spec
from graphclust.experiments.search.study import Study
from graphclust.experiments.setup.config import Config
from graphclust.tracking.runs import Run


@pytest.fixture
def make_spec(toy, easy):
    """Work out a study as `tune` does from these arguments. By default it is of the toy Climb."""

    def make_spec(method=None, **options):
        config = Config().updated(method=method or toy("Climb"), data=easy, **options)
        return make_study_spec(config, Console(quiet=True))

    return make_spec


@pytest.fixture
def make_study(make_spec):
    def make_study(spec=None, store=None, **options):
        return Study(spec or make_spec(**options), Run(), store)

    return make_study
