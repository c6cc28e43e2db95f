"""The hybrid resolver: candidates from a gazetteer, a memory and a network, ranked in context.

text -> reading -> sheet (candidates, memory) -> features (coherence) -> ranker -> confidence
"""
