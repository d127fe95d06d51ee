from fuzz import check_seed


def test_random_functions_behave_as_in_cpython():
    reports = [check_seed(seed) for seed in range(30)]
    assert sum(report.compiled_rows > 0 for report in reports) > 20


def test_lists_that_meet_with_the_same_item_types_in_another_order():
    assert check_seed(3618).compiled_rows > 0
