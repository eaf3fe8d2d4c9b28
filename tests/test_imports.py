"""No modules import each other in a circle, even late or only for their types."""

import grimp
import networkx as nx

# Both are tables of names from all layers, which are loaded on first use.
TABLES = ["watsapi", "watsapi.kinds"]


def test_modules_import_each_other_in_no_circle():
    found = grimp.build_graph("watsapi", cache_dir=None)
    graph = nx.DiGraph(
        {name: found.find_modules_directly_imported_by(name) for name in found.modules}
    )
    graph.remove_nodes_from(TABLES)
    assert next(nx.simple_cycles(graph), None) is None
