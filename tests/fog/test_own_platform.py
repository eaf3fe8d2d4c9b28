"""A fog's own platform XML is accounted for like any other."""

import pytest

import watsapi

MINE = '{{% extends "hierarchy.xml.j2" %}}{{% block node %}}{}{{% endblock %}}'


def test_a_fogs_template_is_counted_and_its_unknown_properties_are_named(fog, write):
    host = '<host id="{{ node.name }}" speed="1f"><prop id="colour" value="red"/></host>'
    write("mine.j2", MINE.format(host))
    [report] = watsapi.describe(fog(platform__template="mine.j2")).files
    assert report["counts"] == {"hosts": 5, "links": 2 * 4}
    assert report["ignored"] == {"host.colour": 5}


def test_the_bundled_template_leaves_nothing_out(fog):
    assert not watsapi.describe(fog(platform__template="hierarchy.xml.j2")).files[0]["ignored"]


def test_a_host_that_a_fog_needs_is_asked_for(fog, write):
    zone = '<zone id="z" routing="Full"><host id="cloud" speed="1f"/></zone>'
    write("mine.j2", f'<platform version="4.1">{zone}</platform>')
    with pytest.raises(watsapi.InputError, match="no host 'cloudlet-1'"):
        watsapi.describe(fog(platform__template="mine.j2"))
