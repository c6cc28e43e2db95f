"""Garbin and Mani's classes of toponym, and the learners of them."""
