"""Turn EdgeCloudSim's files into a scenario."""

from watsapi.importers.edgecloudsim.importing import import_edgecloudsim

__all__ = ["import_edgecloudsim"]
