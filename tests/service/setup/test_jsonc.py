import json

from hypothesis import given
from hypothesis import strategies as st

from turfwatch.service.setup.jsonc import Settings

TEXT = st.text('ab/*"\\,{} \n', max_size=5)
VALUES = st.recursive(
    st.integers(0, 9) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=5,
)


@given(
    st.fixed_dictionaries(
        {"list": st.lists(VALUES, max_size=2), "map": st.dictionaries(TEXT, VALUES, max_size=2)}
    ),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n", " // a, }\n", ' /* "b" */\n']),
)
def test_adding_and_removing_gives_the_same_text(value, indent, line_end):
    text = json.dumps(value, indent=indent).replace("\n", line_end)
    settings = Settings(text)
    settings.append(("list",), {"x": [1]})
    settings.add(("map", "new"), 2)
    settings.add(("top", "deep"), 3)
    assert settings.value == {
        "list": [*value["list"], {"x": [1]}],
        "map": {**value["map"], "new": 2},
        "top": {"deep": 3},
    }
    for keys in (("list", len(value["list"])), ("top",), ("map", "new")):
        settings.remove(keys)
    assert settings.text == text


def test_removing_next_to_comments_keeps_them_and_the_rest():
    text = '{\n  "a": 1, // one\n  "b": 2, // two\n  "c": 3 }'
    for key in "abc":
        settings = Settings(text)
        settings.remove((key,))
        assert set(settings.value) == set("abc") - {key}
        assert "// one" in settings.text and "// two" in settings.text
