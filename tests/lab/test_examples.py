"""Every figure of the worked examples."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from spamfilter.cli import main
from spamfilter.lab import examples, plots
from spamfilter.lab.base_rates import Rates
from spamfilter.lab.columns import read_sheet

CUSTOMERS = ["--predict", "30,87000", "--predict", "30,150000", "--predict", "45,87000"]
BUYING = {False: [0.101, 0.939, 0.619], True: [0.098, 0.938, 0.624]}


def run(*arguments, **options):
    return CliRunner().invoke(main, ["gaussian", *map(str, arguments)], **options)


@pytest.fixture
def study(customer_file):
    return examples.customer_study(read_sheet(customer_file.read_bytes(), customer_file.name))


def test_the_shipped_statistics_are_those_of_the_file(study):
    shipped = examples.customers()

    assert shipped.sizes == study.model.sizes
    np.testing.assert_allclose(shipped.means, study.model.means, rtol=1e-12)
    np.testing.assert_allclose(shipped.deviations, study.model.deviations, rtol=1e-12)
    assert study.train.notations == list(examples.CUSTOMER_NOTATIONS.values())


def test_priors_means_and_deviations():
    model = examples.customers()

    assert model.sizes == [189, 111]
    assert model.priors.round(3).tolist() == [0.63, 0.37]
    assert model.means[0].round(1).tolist() == [33.5, 46.0]
    assert model.deviations[0].round(1).tolist() == [7.8, 8.6]
    assert model.means[1].round().tolist() == [60_180, 85_595]
    assert model.deviations[1].round().tolist() == [24_558, 42_207]
    assert round(model.added_variance, 2) == 1.19
    assert model.calculate([30, 150_000]).distances[1].round(1).tolist() == [3.7, 1.5]


def test_the_calculation_by_hand():
    case = examples.shown_customers().standardising(True).calculate([30, 87_000])
    age, salary = np.exp(case.log_densities)

    assert age.round(4).tolist() == [0.0461, 0.0081]
    assert (salary * 1e6).round(2).tolist() == [8.95, 9.45]
    assert (np.exp(case.log_products) * 1e7).round(2).tolist() == [2.60, 0.28]
    assert round(np.exp(case.log_odds), 1) == 9.2
    assert case.sentence == (
        "Age decided: it favours Non-buyers by 5.7 to 1, while Salary favours Buyers by 1.06 to 1."
    )


@pytest.mark.parametrize(
    ("values", "start"),
    [([30, 150_000], "Salary decided: it favours Buyers"), ([42, 80_000], "The prior decided")],
)
def test_the_sentence_names_what_decided(values, start):
    assert examples.shown_customers().calculate(values).sentence.startswith(start)


@pytest.mark.parametrize("standardise", [False, True])
def test_the_command_gives_the_examples_figures(customer_file, standardise, home):
    answer = json.loads(
        run(customer_file, *CUSTOMERS, "--json", *["--standardise"] * standardise).stdout
    )

    assert answer["confusion"] == [[65, 3], [7, 25]]
    assert answer["accuracy"] == 0.9
    assert [round(buy, 3) for _, buy in answer["posteriors"]] == BUYING[standardise]
    assert not home.exists()


def test_without_a_file_there_are_posteriors_but_no_scores():
    answer = json.loads(run(*CUSTOMERS, "--json").stdout)

    assert (answer["confusion"], answer["accuracy"]) == (None, None)
    assert [round(buy, 3) for _, buy in answer["posteriors"]] == BUYING[False]
    assert "P(0) = 0.899, P(1) = 0.101" in run().stdout
    assert json.loads(run("--features", "age", "--json").stdout)["features"] == ["Age"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--predict", "30"], 1, '"Age", "EstimatedSalary". That is 2, not 1'),
        (["--predict", "30,lots"], 2, "Give a number for EstimatedSalary"),
        (["--predict", "30,1e999"], 2, "Give a number for EstimatedSalary"),
        (["--predict", "30,87,500"], 1, "put semicolons between the values"),
        (["--target", "Gender"], 1, 'To use "Gender", give a FILE'),
        (["--seed", "1"], 2, "Give a FILE"),
        (["absent.csv"], 1, "Cannot read absent.csv"),
    ],
)
def test_wrong_usage_names_the_remedy(arguments, status, message):
    result = run(*arguments)

    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_the_scoreboard(study):
    assert [(rival.confusion, rival.accuracy) for rival in study.scoreboard] == [
        ([[65, 3], [8, 24]], 0.89),
        ([[64, 4], [3, 29]], 0.93),
        ([[66, 2], [8, 24]], 0.90),
        ([[64, 4], [3, 29]], 0.93),
        ([[65, 3], [7, 25]], 0.90),
    ]
    assert study.changed_by_standardising == 0


def test_the_drawn_boundary_is_where_the_classes_are_level():
    model = examples.shown_customers()
    plot = plots.regions(model.calculate([30, 87_000]), [0, 1], None)
    points = np.array([p.strip("MZ").split(",") for p in plot.areas[0].path.split()], float)
    across, down = points[((points > 0) & (points < 100)).all(axis=1)].T / 100
    ages = plot.x.low + across * (plot.x.high - plot.x.low)
    salaries = plot.y.high - down * (plot.y.high - plot.y.low)

    assert len(ages) > 50
    np.testing.assert_allclose(model.probabilities(np.c_[ages, salaries]), 0.5, atol=0.002)


def test_the_customers_dots_lie_on_the_drawn_curves():
    plot = plots.curves(examples.shown_customers().calculate([40, 87_000]), 0)

    assert len(plot.dots) == 2
    for line, dot in zip(plot.lines, plot.dots, strict=True):
        xs, ys = np.array([point.split(",") for point in line.path[1:].split()], float).T
        assert np.interp(dot.x, xs, ys) == pytest.approx(dot.y, abs=0.3)


def test_breast_cancer():
    scores = examples.cancer().scores()

    assert round(scores.train_accuracy, 3) == 0.946
    assert round(scores.accuracy, 3) == 0.937
    assert round(scores.roc_auc, 3) == 0.989
    assert sum(band.rows for band in scores.reliability) == 143
    assert all(band.right < band.claimed for band in scores.reliability)


@pytest.mark.parametrize(
    ("prevalence", "people", "true", "false", "posterior"),
    [(1, 10_000, 99, 495, 1 / 6), (0.5, 100_000, 495, 4_975, 495 / 5_470)],
)
def test_base_rates(prevalence, people, true, false, posterior):
    rates = Rates(prevalence, 99, 5)

    assert rates.posterior == pytest.approx(posterior, abs=1e-12)
    assert rates.tree.everyone == people == sum(rates.tree[3:])
    assert (rates.tree.true_positives, rates.tree.false_positives) == (true, false)
