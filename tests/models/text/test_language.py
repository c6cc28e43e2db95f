import pytest

from topolocate.models.text.language import detect, language_of
from topolocate.schemas.records import Document


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The bus leaves at seven every morning.", "en"),
        ("HEAVY RAIN CLOSES THE ROADS\nOF THE COUNTY", "en"),
        ("La carretera quedó cortada por la lluvia.", "es"),
        ("Вчера прошёл сильный дождь.", "ru"),
        ("明天早上有大雨。", "zh"),
        ("It rained \ud83d all\x00 of the day and night.", "en"),
        ("Córdoba", ""),
        ("", ""),
    ],
)
def test_detection(text, language):
    assert detect(text) == language


def test_a_records_own_language_is_not_detected():
    assert language_of(Document("d", "The bus leaves at seven.", lang="pt_BR")) == "pt"
