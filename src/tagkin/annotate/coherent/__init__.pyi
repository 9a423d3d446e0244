from .estimator import CoherentAnnotator as CoherentAnnotator
from .model import CoherentModel as CoherentModel
