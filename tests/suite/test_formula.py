import random

import pytest

from bench.suite.formula import parse_formula


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("~ 1 + a + b + a", "a|b"),
        ("a * b + c", "a|b|c|a:b"),
        ("a * b:c", "a|b:c|a:b:c"),
        ("(a + b) * c - b:c", "a|b|c|a:c"),
        ("(a + b + c)^2 + b:a", "a|b|c|a:b|a:c|b:c"),
        ("log(a + 1) + I(a**2)", "log(a + 1)|I(a**2)"),
        ('`BMI (kg/m²)` + "a+b" + hr.status + 5yr + größe', "BMI (kg/m²)|a+b|hr.status|5yr|größe"),
    ],
)
def test_a_formula_expands_as_in_r(formula, expected):
    terms = (":".join(each.expression.text for each in term) for term in parse_formula(formula))
    assert "|".join(terms) == expected


def test_knots_are_a_count_or_a_list():
    found = parse_formula("rcs(a) + rcs(b, 4) + rcs(c, [-1, 0, 2.5]) + rcs(d, c(1, 2, 3))")
    assert [term[0].knots for term in found] == [5, 4, (-1, 0, 2.5), (1, 2, 3)]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a", "`target` names the outcome"),
        ("a + b^2", r"Write I\(b\^2\)"),
        ("a / b", r"Write I\(a / b\)"),
        ("a - 1", "always has its intercept"),
        ("0 + a", "always has its intercept"),
        ("HDL-C", "backticks"),
        ("blood pressure", "backticks"),
        ("log(a", "ends too early"),
        ("rcs(a, 2)", "from 3 to 7"),
        ("rcs(a, [3, 2, 5])", "rising"),
        ("log(rcs(a))", "outermost"),
        ("pmin(a)", "takes 2"),
        ("print('a')", 'no transform "print"'),
        ("(" * 5000 + "a", "deeply nested"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "over 500 terms"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_cure(formula, message):
    with pytest.raises(ValueError, match=message):
        parse_formula(formula)


def test_any_text_is_read_or_refused_with_a_message():
    words = [*"ab12+-*:^/()[],`'~<", "rcs(", "log(", "C(", "I(", "==", "1e999", " "]
    chance, read = random.Random(0), 0
    for _ in range(5000):
        try:
            read += bool(parse_formula("".join(chance.choices(words, k=chance.randint(0, 7)))))
        except ValueError as error:
            assert "convert" not in str(error)
    assert read > 50
