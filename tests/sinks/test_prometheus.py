import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

import streamopn as so
from streamopn.sinks.prometheus import Prometheus
from tests.support import free_port


def scrape(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value for f in families for sample in f.samples
    }


def test_health_and_headline_values_are_served():
    results, port = so.analyze("sim://clusters?seconds=20&seed=1", band="alpha"), free_port()
    with Prometheus(str(port)) as sink:
        sink.write(results.records[:-1])
        assert scrape(port)["streamopn_up", "clusters"] == 1
        sink.write([results.end])
        values = scrape(port)
        with pytest.raises(so.StreamopnError, match="choose another"):
            Prometheus(str(port))
    assert values["streamopn_up", "clusters"] == 0
    assert values["streamopn_received_total", "clusters"] == 5000
    assert values["streamopn_h_t", "clusters"] == pytest.approx(results.h_t[-1].mean())
    assert values["streamopn_mean_plv", "alpha", "clusters"] == results.mean_plv[-1]
    assert values["streamopn_clusters", "alpha", "clusters"] == 2


def test_only_loopback_is_served_unless_told_otherwise():
    with pytest.raises(so.StreamopnError, match="--insecure"):
        Prometheus("0.0.0.0:9100")
