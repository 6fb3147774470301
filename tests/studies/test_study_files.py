import pytest
from stickbreak.verify import load_study, shipped_studies


@pytest.mark.parametrize("name", shipped_studies())
def test_a_quick_run_is_part_of_the_full_one(name):
    quick, full = load_study(name, quick=True), load_study(name)
    assert set(quick.plan()) < set(full.plan())
    assert quick.fingerprint(0) == full.fingerprint(0) != full.fingerprint(1)


def test_spelling_does_not_change_the_fingerprint(study_file):
    plain = load_study(study_file()).fingerprint(0)
    for edits in (("concentration = 1", "concentration = 1.0\r\ngroups = 1"), ("\n", "\ufeff")):
        assert load_study(study_file(*edits)).fingerprint(0) == plain
    assert load_study(study_file("strength = 1", "strength = 2")).fingerprint(0) != plain


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "", "mine.toml: the key format is missing"),
        ("format = 1", "format = 2\nnew = 1", "format 2; upgrade"),
        ("sizes = [10, 100]", "sizes = [10, 100", "not valid TOML.*line 5"),
        ("sizes = [10, 100]", "sizes = [100, 10]", "sizes: must increase"),
        ("sizes = [10, 100]", "sizes = [10, 1.5]", "sizes, item 2: must be a whole number"),
        ("sizes = [10, 100]", "sizes = [10, 99_000_000]", "case 'DP' at size 99,000,000"),
        ("replicates = 5", "replicates = 1", "replicates: must be at least 2, got 1"),
        ("replicates = 5", "replicates = [5]", "one number, or 2 of them"),
        ("replicates = 5", "replicates = 99_000", "396,000 replicates"),
        ("replicates = 5", "replicate = 5", "unknown key 'replicate'; did you mean replicates"),
        ("replicates = 2", "replicates = 2\nseed = 1", "quick: unknown key 'seed'; the keys"),
        ("cluster-growth", "growth", "kind: must be 'contraction', "),
        ("concentration = 1", "concentration = nan", "defaults, concentration: must be a finite"),
        ("concentration = 1", "concentration = true", "defaults, concentration: must be a number"),
        ("concentration = 1", "concentration = '1+1'", r"must be a number, got '1\+1'"),
        ("concentration = 1", "", "case 1: the key concentration is missing"),
        ("strength = 1", "strenght = 1", "case 2, parent: unknown key 'strenght'; did you mean"),
        ("strength = 1", "strength = 1, discount = 1", "case 2, parent, discount: must be less"),
        ('"HDP"', '"DP"', "case 2: another case has the name 'DP'"),
        ("\n", "#" * 200_000 + "\n", "larger than 100,000 bytes"),
        ("[10, 100]", "[" * 5000 + "]" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_name_their_place(study_file, old, new, message):
    with pytest.raises(ValueError, match=message) as error:
        load_study(study_file(old, new))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("contraction", "smoothness = 1 ", 'smoothness = "rough"', "case 3, smoothness: must be"),
        ("contraction", "[0.4, 0.6]", "[0.4, 0.7]", "row 2 of weights needs 2 numbers"),
        ("contraction", "[-2, 2]", "[[0, 1], 2]", "one length"),
        ("contraction", "[-2, 2]", '[-2, "2"]', "defaults, centres, item 2: must be a number"),
        ("contraction", "growth = 1.2", "growth = 2", "at size 10,000: that makes"),
        ("refinement", "weight = 0.5", "weight = 0.6", "case 1: the weights .* not 1.1"),
        ("refinement", "base = [1, 1.5]", "bases = [1]", "classes, item 2: unknown key 'bases'"),
    ],
)
def test_errors_in_edited_copies(study_file, name, old, new, message):
    with pytest.raises(ValueError, match=message):
        load_study(study_file(old, new, text=shipped_studies()[name].read_text()))
