import pytest

from hindsight_core.text.shape import Shape, shape_of


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("", Shape(0)),
        ("im tired", Shape.FIRST_PERSON),
        ("where r u", Shape.QUESTION | Shape.SECOND_PERSON),
        ("ur dog ok? :)", Shape.QUESTION | Shape.SECOND_PERSON),
        ("I moved yesterday.", Shape.FIRST_PERSON | Shape.PAST_TENSE),
        ("She bought it", Shape.THIRD_PERSON | Shape.PAST_TENSE),
        ("Really? The shop opens at nine every day.", Shape(0)),
        ("What a day!", Shape(0)),
        ("It's raining in the US, see https://example.org/me?q=1", Shape(0)),
        ("你喜欢茶吗", Shape.QUESTION | Shape.SECOND_PERSON),
        ("我搬到上海了", Shape.FIRST_PERSON | Shape.PAST_TENSE),
        ("她很好", Shape.THIRD_PERSON),
        ("其他吉他", Shape(0)),
    ],
)
def test_shape(text, shape):
    assert shape_of(text) == shape
