import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from unconfound.data.copies import copy_ids, near_copy_ids
from unconfound.data.grouping import deal
from unconfound.data.text import TOKEN, run_keys, tokens


def sentences(count, length, seed=0):
    return [" ".join(f"w{i}" for i in row) for row in np.random.default_rng(seed).zipf(1.2, (count, length)) % 5000]


def test_words_are_found_in_any_script():
    assert tokens("Don't! 电影 好 अच्छा CAFÉ ดีมาก ﬁ\u00adne") == [
        *["don", "'", "t", "!", "电", "影", "好", "अच्छा", "café", "ดี", "ม", "า", "ก", "fine"]
    ]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text(st.characters(codec="ascii")), st.booleans())
def test_the_fast_tokeniser_is_the_general_one(text, marks):
    assert tokens(text, marks) == TOKEN[marks].findall(text.lower())


def test_a_run_has_one_key_wherever_it_stands_and_never_spans_two_texts():
    rows, keys = run_keys([["a", "b"], [], ["b", "a", "b"]], 2)
    assert rows.tolist() == [0, 0, 2, 2, 2, 0, 2, 2]
    assert keys[5] == keys[7] != keys[6]


def test_copies_differ_only_in_case_spacing_and_form():
    assert copy_ids(["Straße  é", " STRASSE e\u0301\n", "strasse e", "", " "]).tolist() == [0, 0, 1, 2, 2]


def test_small_edits_make_near_copies_and_other_texts_stay_apart():
    texts = sentences(300, 20)
    edits = [lambda t: f"RT @someone: {t}", lambda t: t.replace(" ", ", "), lambda t: t.rsplit(" ", 1)[0] + " typo"]
    found = near_copy_ids([*texts, *(edit(text) for edit in edits for text in texts)]).reshape(4, 300)
    assert len(set(found[0])) == 300
    assert (found == found[0]).all()


def test_a_letterhead_makes_no_copies():
    heads = sentences(2, 120, seed=1)
    notes = [f"{heads[i % 2]} {text}" for i, text in enumerate(sentences(400, 12))]
    assert len(set(near_copy_ids([*notes, "", "?!", "👍"]))) == 403


def test_a_stock_phrase_is_in_no_part_and_the_other_rows_are_dealt_evenly():
    units = np.append(np.arange(100), [100] * 3000)
    parts = deal(np.zeros_like(units), units, [0.2, 0.8], np.random.default_rng(0))
    assert np.bincount(parts).tolist() == [20, 80, 3000]


def test_filled_in_forms_are_not_joined_into_one_chain():
    forms = [" ".join(f"w{i}" for i in row) for row in np.random.default_rng(0).integers(8, size=(3000, 6))]
    found = near_copy_ids([*forms, *(f"{text}." for text in forms)])
    assert np.bincount(found).max() < 60
    assert (found[:3000] == found[3000:]).all()
