"""The plugin's fixtures in an ordinary test: pytest test_my_workload.py"""


def pod(image):
    containers = [{"name": "main", "image": image}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "app"},
        "spec": {"containers": containers},
    }


def test_a_bad_image_gets_a_remedy_that_we_can_show(conformance_namespace):
    conformance_namespace.apply(pod("${suite.missingImage}"))
    diagnosis = conformance_namespace.expect(workload="Pod/app", verdict="stuck", cause="ImageNotFound")
    assert conformance_namespace.name not in diagnosis.findings[0].remedy

    conformance_namespace.step(replace=[pod("${suite.image}")])
    conformance_namespace.expect(workload="Pod/app", verdict="ok")
