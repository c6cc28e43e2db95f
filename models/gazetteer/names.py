from topolocate.models.text.keys import normalise

__all__ = ["normalise"]
