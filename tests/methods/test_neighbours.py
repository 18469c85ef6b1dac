import numpy as np

from lrface.methods.neighbours import nearest


def test_among_very_many_points_nearly_all_neighbours_are_the_true_ones_and_none_is_the_point_itself():
    points = np.random.default_rng(0).normal(size=(20_500, 40)) / np.arange(1, 41) ** 0.5
    points[1:4] = points[0]
    found = nearest(points, 2)
    assert (found != np.arange(len(points))[:, None]).all()
    assert set(found[:4].ravel()) <= {0, 1, 2, 3}
    distances = np.sum(points**2, axis=1) - 2 * points[4:504] @ points.T
    assert np.mean(found[4:504, 0] == np.argsort(distances, axis=1)[:, 1]) > 0.9
