"""Text processing for the rules: language detection, phrase patterns and sentence splitting."""

import polars as pl

_SAMPLE_LENGTH = 300
_MIN_MARKER_FRACTION = 0.06
_MIN_WORDS = 8

# Words that related languages lack, so that Portuguese is not classified as Spanish.
_MARKER_WORDS = {
    "en": "the my you your and it please thanks thank yes that this with have can what hello "
    "need not would like",
    "es": "el los las y gracias hola quiero quisiera necesito sí pero muy usted puedo puede "
    "tengo estoy eso mis soy buenos buenas",
}


def detect_language(text: pl.Expr) -> pl.Expr:
    """Classify the start of `text` as en, es or zh, or as null for any other language.

    A text that is too short to classify counts as English if its letters are ASCII.
    """
    sample = text.str.head(_SAMPLE_LENGTH).str.to_lowercase()
    words = sample.str.extract_all(r"\p{L}+")
    word_count = words.list.len()
    english_count, spanish_count = (
        words.list.eval(pl.element().is_in(markers.split())).list.sum()
        for markers in _MARKER_WORDS.values()
    )
    is_chinese = sample.str.contains(r"\p{Han}{2}") & ~sample.str.contains(r"\p{Hiragana}")
    return (
        pl.when(is_chinese)
        .then(pl.lit("zh"))
        .when(
            (spanish_count > english_count) & (spanish_count >= _MIN_MARKER_FRACTION * word_count)
        )
        .then(pl.lit("es"))
        .when((english_count > 0) & (english_count >= _MIN_MARKER_FRACTION * word_count))
        .then(pl.lit("en"))
        .when((word_count < _MIN_WORDS) & ~sample.str.contains(r"[\p{L}&&[:^ascii:]]"))
        .then(pl.lit("en"))
    )


def build_pattern(*phrases: str) -> str:
    """Return a Polars regex for any of `phrases`, ignoring case and the style of apostrophes."""
    pattern = "|".join(phrases).replace("'", "['\u2019]")
    return f"(?i:{with_ascii_boundaries(pattern)})"


def with_ascii_boundaries(pattern: str) -> str:
    """Use ASCII word boundaries, which are faster and match next to Chinese, but not accents."""
    return pattern.replace(r"\b", r"(?-u:\b)")


def split_sentences(text: pl.Expr) -> pl.Expr:
    """Split `text` into a list of sentences, each with its final punctuation."""
    return text.str.extract_all(r"(?:[^.!?\n。\uff01\uff1f]|\.[0-9A-Za-z])+[.!?。\uff01\uff1f]?")
