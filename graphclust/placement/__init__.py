"""Placing new nodes in the clusters that any method has found, without fitting it again.

The general rule learns to imitate the method. Several kinds of evidence each give a node a score
for every cluster: its features (``features``) and its neighbours' clusters (``neighbours``). A
conditional logit weighs them (``weights``), so that the known nodes get their own clusters back. A
method that ignores the edges thus gets a rule that ignores them too. ``rule`` joins the three.

``placer`` holds the known nodes' clusters with that rule, and with the method's own if it has one.
Everything that is fitted here is an array, which ``arrays`` lists by name for saving.
"""

from graphclust.placement.placer import Placer
from graphclust.placement.rule import Placed

__all__ = ["Placed", "Placer"]
