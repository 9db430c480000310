import re
from collections import Counter

import pytest
from ninja import Schema

from project.api import api as site_api
from shop.catalogue.tag_expression import MAX_TERMS


def descendants(base):
    return {found for child in base.__subclasses__() for found in {child, *descendants(child)}}


def test_no_two_schemas_share_a_name():
    """Ninja would silently describe both routes by one of them."""
    described = site_api.get_openapi_schema()["components"]["schemas"]
    names = Counter(schema.__name__ for schema in descendants(Schema))
    assert [name for name in described if names[name] > 1] == []


def test_every_route_has_a_described_tag_and_its_errors():
    reference = site_api.get_openapi_schema()
    operations = [each for path in reference["paths"].values() for each in path.values()]
    used = {tag for operation in operations for tag in operation["tags"]}
    assert used == {tag["name"] for tag in reference["tags"]}
    assert all({401, 429, 503} < operation["responses"].keys() for operation in operations)


@pytest.mark.parametrize("body", [[{"title": "A"}], "title", 7, {"is_muted": 2}])
def test_a_body_of_the_wrong_shape_is_refused_before_anything_is_looked_up(api, ann, body):
    assert api(ann)("PATCH", "/conversations/1", body).status_code == 422


def test_an_error_in_a_list_names_the_list(api, ann):
    refused = api(ann)("POST", "/groups", {"members": ["bob", 5], "key": "a"})
    assert refused.json()["detail"].startswith("members: ")


@pytest.mark.parametrize("terms", [0, MAX_TERMS, MAX_TERMS + 1])
def test_the_pattern_of_tags_allows_what_the_route_does(api, terms):
    parameters = site_api.get_openapi_schema()["paths"]["/api/v1/tags"]["get"]["parameters"]
    (pattern,) = [each["schema"]["pattern"] for each in parameters if each["name"] == "tags"]
    tags = "," + "sea|," * terms
    assert bool(re.search(pattern, tags)) == (api()("GET", f"/tags?tags={tags}").status_code == 200)
