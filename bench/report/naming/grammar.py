"""Fits any name into an English sentence: its case, its article and its number."""

import re

from bench.report.document.text import listed

_SPELLED = "no one two three four five six seven eight nine".split()  # noqa: SIM905
_ACRONYMS = re.compile(
    r"bmi|[sd]bp|[hl]dl|crp|psa|ecg|icu|copd|hiv|ecog|nyha|asa|wbc|ldh|bnp|smote|adasyn|svm|knn"
)
_EPONYMS = re.compile(
    r"\w+['’]s|Alzheimer|Apgar|Barthel|Bayes|Breslow|Charlson|Cox|Crohn|Duke|Elixhauser|Firth"
    r"|Framingham|Gaussian|Geneva|Glasgow|Gleason|Hodgkin|Karnofsky|Killip|Nottingham|Parkinson"
    r"|Poisson|Rankin|Tomek|Weibull|Wells|Youden"
)
_ABBREVIATED = {"avg": "average", "bp": "blood pressure", "hx": "history"}
# Other short words in capitals are taken for abbreviations.
_SHORT_WORDS = ("AGE", "SEX", "RACE", "PAIN", "SITE", "SIZE", "TIME", "TYPE")
_UNIT = re.compile(r"(.+?)(?:, ([^,]+)| [(\[]([^()\[\]]+)[)\]])")
_DETERMINER = re.compile(r"(the|an?|our|their|this) |\S+['’]s? ", re.I)


def words(identifier: str) -> str:
    """Turn a name from a file or a suite into words: "blood pressure" for "BloodPressure"."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", identifier)
    parts = re.split(r"(?:_|(?<=[A-Za-z]{2})\.(?=[A-Za-z])|\s)+", name.strip("_ ")) or [name]
    is_shouted = name.isupper() and any(len(part) > 4 and part.isalpha() for part in parts)
    parts = [p.lower() if is_shouted or p in _SHORT_WORDS else in_sentence(p) for p in parts]
    parts = [_ABBREVIATED.get(part, part) for part in parts]
    parts = [p.title() if p.isalpha() and _EPONYMS.fullmatch(p.title()) else p for p in parts]
    return " ".join(p.upper() if _ACRONYMS.fullmatch(p) else p for p in parts) or identifier


def in_sentence(label: str) -> str:
    """Lower a label's first letter, unless it starts with an abbreviation or a person's name."""
    first = re.match(r"[A-Z][a-z]+(?:['’]s)?(?!\w|–[A-Z])", label)
    return label[0].lower() + label[1:] if first and not _EPONYMS.fullmatch(first[0]) else label


def opening(phrase: str) -> str:
    """Raise a phrase's first letter, unless its first word is one like "eGFR" or "x1"."""
    return phrase[0].upper() + phrase[1:] if re.match(r"[a-z]+(?!\w)", phrase) else phrase


def name_and_unit(label: str) -> tuple[str, str]:
    """Split a label such as "Age, years" or "Age (years)". The unit is "" if there is none."""
    found = _UNIT.fullmatch(label)
    return (found[1], found[2] or found[3]) if found else (label, "")


def has_determiner(phrase: str) -> bool:
    return bool(_DETERMINER.match(phrase))


def without_article(phrase: str) -> str:
    return re.sub("^(?:[Tt]he|an?) ", "", phrase)


def indefinite(phrase: str) -> str:
    """Put "a" or "an" before a phrase. An abbreviation is taken to be read letter by letter."""
    by_sound = r"[AEFHILMNORSX](?![a-z])|(?i:(?!uni|uno|eu|one|us)[aeiou])|8|1[18]\b"
    return f"{'an' if re.match(by_sound, phrase) else 'a'} {phrase}"


def spelled(count: int, noun: str = "") -> str:
    """Write a count as a journal does, with its noun: "four models", but "12 models"."""
    number = _SPELLED[count] if count < len(_SPELLED) else f"{count:,}"
    return f"{number} {noun}{'' if count == 1 else 's'}" if noun else number


def series(names: list[str], most: int = 6, others: str = "others") -> str:
    """Join names into a phrase, and count those beyond `most`: "a, b and five others"."""
    if len(names) > most + 1:
        names = [*names[:most], f"{spelled(len(names) - most)} {others}"]
    return listed(names, len(names))


def alternatives(names: list[str]) -> str:
    """Join names as in "a, b or c"."""
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
