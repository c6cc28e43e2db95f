"""The hybrid resolver: candidates from a gazetteer, a memory and a network, ranked in context.

tokens -> mentions (unmarked) -> reading (candidates, memory) -> links -> senses -> table (hints)
-> features (coherence, lexicon) -> ranker -> decision
"""
