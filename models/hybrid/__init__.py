"""The hybrid resolver: candidates from a gazetteer, a memory and a network, ranked in context.

text -> referents -> table (candidates, memory) -> features (coherence) -> ranker -> confidence
"""
