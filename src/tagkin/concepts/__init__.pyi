from .estimator import ConceptDistance as ConceptDistance
