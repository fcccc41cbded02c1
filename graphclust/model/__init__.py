"""Models: what is kept of a fit so that new nodes can be placed later, without the old data.

``model`` reads new data as the fitted data was read, and has `graphclust.placement` place its
nodes. ``prediction`` is what that returns, ``drift`` says when to fit again, ``files`` is the
stored format, and ``requests`` reads the frames that a served model is sent.
"""

from graphclust.model.model import Model
from graphclust.model.prediction import Prediction

__all__ = ["Model", "Prediction"]
