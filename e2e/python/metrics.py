"""Reads OpenMetrics text with Prometheus's own strict parser, and prints its samples as JSON."""

import json
import sys

from prometheus_client.openmetrics.parser import text_string_to_metric_families

families = text_string_to_metric_families(sys.stdin.read())  # type: ignore[no-untyped-call]
samples = [
    {"type": family.type, "name": sample.name, "labels": sample.labels, "value": sample.value}
    for family in families
    for sample in family.samples
]
json.dump(samples, sys.stdout)
