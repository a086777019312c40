import pytest

from support.api import Api


@pytest.fixture
def api(app):
    return Api(app)
