from tests import test_export_against


class ManyTrees(test_export_against.AnyTwoTrees):
    seeds = range(1, 16)
