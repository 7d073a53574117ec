"""Images that are swapped by name, or loaded."""

import pytest

from conformance.suite.providers.image_swaps import swap_images, use_loaded_images


def pod(image, **fields):
    return {"kind": "Pod", "spec": {"containers": [{"image": image, **fields}]}}


@pytest.mark.parametrize(
    ("image", "swaps", "used"),
    [
        ("nginx:1", {"docker.io/library/nginx": "a:1"}, "a:1"),
        ("docker.io/nginx@sha256:0a", {"nginx": "a:1"}, "a:1"),
        ("r.test:5000/nginx:1", {"r.test:5000/nginx": "a:1"}, "a:1"),
        ("quay.io/nginx:1", {"nginx": "a:1"}, "quay.io/nginx:1"),
        ("nginx:1", {"nginx:2": "a:1"}, "nginx:1"),
        ("nginx:1", {"nginx:1": "a:1", "nginx": "b:1", "*": "c:1"}, "a:1"),
        ("nginx", {"nginx": "b:1", "*": "c:1", "b": "d:1"}, "b:1"),
        ("redis:1", {"nginx": "b:1", "*": "c:1"}, "c:1"),
        ("nginx:", {"*": "c:1"}, "nginx:"),
    ],
)
def test_the_closest_name_decides(image, swaps, used):
    assert swap_images([pod(image)], swaps)[0] == [pod(used)]


def test_a_custom_resources_image_is_swapped_and_plain_data_is_not():
    config = {"kind": "ConfigMap", "data": {"image": "logo.png"}}
    assert swap_images([config, {"spec": {"image": "db:1"}}], {"*": "a:1", "bd": "b:1"}) == (
        [config, {"spec": {"image": "a:1"}}],
        ["db:1 is replaced by a:1", "bd matches none of the chart's images: db:1"],
    )


@pytest.mark.parametrize(
    ("image", "policy", "sent"),
    [
        ("app:1", "Always", "IfNotPresent"),
        ("app", None, "IfNotPresent"),
        ("app:1", None, None),
        ("app:1", "Never", "Never"),
        ("app:2", "Always", "Always"),
    ],
)
def test_a_loaded_image_is_not_pulled(image, policy, sent):
    loaded = {"docker.io/library/app:1", "docker.io/library/app:latest"}
    changed, lines = use_loaded_images(pod(image, imagePullPolicy=policy), loaded)
    assert (changed, len(lines)) == (pod(image, imagePullPolicy=sent), policy != sent)
