"""The hybrid resolver: candidates from a gazetteer, a memory and a network, ranked in context.

text -> referents (scan, locators) -> table (candidates, memory, hints) -> features (coherence,
lexicon) -> ranker -> confidence
"""
